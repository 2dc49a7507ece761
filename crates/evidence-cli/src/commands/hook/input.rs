//! The agent's JSON, from a pipe that it may never close.

use std::io::{self, BufRead, Read};
use std::sync::mpsc;
use std::time::Duration;

use agent_homes::Payload;
use anyhow::{Context, Result};

/// Less than any agent gives a hook.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_BYTES: u64 = 64 << 20;

pub(super) fn read() -> Result<Payload> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(read_until_whole()))?;
    receiver.recv_timeout(PATIENCE).ok().context("the hook's input did not come")?
}

fn read_until_whole() -> Result<Payload> {
    let (mut input, mut bytes) = (io::stdin().lock().take(MOST_BYTES), Vec::new());
    loop {
        let chunk = input.fill_buf().context("cannot read the hook's input")?;
        let length = chunk.len();
        bytes.extend_from_slice(chunk);
        input.consume(length);
        if length == 0 || bytes.trim_ascii_end().ends_with(b"}") {
            match Payload::parse(&bytes) {
                Err(_) if length > 0 => {}
                payload => return Ok(payload?),
            }
        }
    }
}
