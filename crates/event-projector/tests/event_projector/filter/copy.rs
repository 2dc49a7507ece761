use std::cell::RefCell;
use std::io::{self, Read, Write};

use event_projector::{ErrorKind, LineFilter};

use super::lines::item;

struct Reader<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Reader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}

fn growing() -> [String; 3] {
    ["abcd", "abcde", "abcdef"].map(|text| item("a", text))
}

#[test]
fn the_size_of_reads_makes_no_difference() {
    let lines = growing();
    let input = lines.concat() + "{\"torn";
    for size in [1, 2, 7, lines[0].len(), 1000] {
        let (mut rest, mut interrupt, mut output) = (input.as_bytes(), false, Vec::new());
        let reader = Reader(|buffer: &mut [u8]| {
            interrupt ^= true;
            if interrupt {
                Err(io::ErrorKind::Interrupted.into())
            } else {
                rest.read(&mut buffer[..size])
            }
        });
        let counts = LineFilter::default().copy(reader, &mut output).unwrap();
        assert_eq!(output, [&lines[0], &lines[2], "{\"torn"].concat().as_bytes());
        assert_eq!([counts.lines_seen, counts.lines_thinned, counts.lines_damaged], [4, 1, 1]);
    }
}

#[test]
fn kept_lines_are_flushed_before_waiting_for_input() {
    struct Shared<'a>(&'a RefCell<Vec<u8>>);
    impl Write for Shared<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.borrow_mut().write(bytes)
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let (output, mut when_quiet) = (RefCell::default(), Vec::new());
    let quiet = Reader(|_: &mut [u8]| {
        when_quiet = RefCell::<Vec<u8>>::borrow(&output).clone();
        Ok(0)
    });
    LineFilter::default().copy(b"{}\n[".chain(quiet), io::BufWriter::new(Shared(&output))).unwrap();
    assert_eq!(when_quiet, b"{}\n");
}

#[test]
fn a_read_error_loses_nothing() {
    let lines = growing();
    let (input, mut output) = (lines.concat() + "{\"to", Vec::new());
    let broken = Reader(|_: &mut [u8]| Err(io::Error::other("unplugged")));
    let error =
        LineFilter::default().copy(input.as_bytes().chain(broken), &mut output).unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::Read, "cannot read the input: unplugged")
    );
    assert_eq!(output, [&lines[0], &lines[2], "{\"to"].concat().as_bytes());
}

#[test]
fn a_write_error_is_reported_wherever_it_comes() {
    let lines = growing();
    for room in [0, 1, lines[0].len(), lines[0].len() + lines[2].len() - 1] {
        let error = LineFilter::default()
            .copy(lines.concat().as_bytes(), &mut vec![0; room][..])
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Write);
        assert_eq!(error.io_error().map(io::Error::kind), Some(io::ErrorKind::WriteZero));
    }
}

#[test]
fn a_line_over_the_limit_passes_through_after_the_held_lines() {
    let lines = growing();
    for (len, copies) in [(LineFilter::MAX_LINE_BYTES, 1), (LineFilter::MAX_LINE_BYTES + 1, 2)] {
        let long = item("a", &"x".repeat(len - item("a", "").len()));
        let (input, mut output) =
            ([lines.concat(), long.repeat(2), lines.concat()].concat(), Vec::new());
        let counts = LineFilter::default().copy(input.as_bytes(), &mut output).unwrap();
        let ends = lines[0].clone() + &lines[2];
        assert!(output == [&*ends, &long.repeat(copies), &ends].concat().as_bytes());
        assert_eq!([counts.lines_seen, counts.lines_kept], [8, 4 + copies as u64]);
        assert_eq!(
            [counts.bytes_seen, counts.bytes_kept],
            [input.len() as u64, output.len() as u64]
        );
    }
}
