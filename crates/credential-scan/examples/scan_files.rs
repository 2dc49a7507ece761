//! Lists the credentials in some files, masked: `cargo run --example scan_files -- FILE...`

#![allow(clippy::print_stdout)]

use credential_scan::Scanner;

fn main() -> std::io::Result<()> {
    let scanner = Scanner::new();
    for path in std::env::args().skip(1) {
        let text = std::fs::read(&path)?;
        let mut search = scanner.search();
        for (number, line) in (1..).zip(text.split_inclusive(|&byte| byte == b'\n')) {
            search.push(number, line);
        }
        for found in search.finish() {
            let (line, column) = (found.record, found.range.start + 1);
            println!("{path}:{line}:{column}: {} {}", found.secret.kind(), found.secret);
        }
    }
    Ok(())
}
