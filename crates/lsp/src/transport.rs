//! Messages on standard input and output, each after its `Content-Length` header.

use std::io::{self, BufRead, Read, Write};

use serde_json::Value;

use crate::message::Message;

/// Reads in a thread of its own, so that a burst of edits piles up and can be merged. `take` is
/// given each message, and `None` once the input is closed.
pub(crate) fn listen(take: impl Fn(Option<Message>) + Send + 'static) {
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(body) = read_body(&mut input) {
            take(Some(Message::parse(&body)));
        }
        take(None);
    });
}

/// Passes over anything before the next header that gives a length.
fn read_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // A body that came without its length runs into the next header.
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            length = number.trim().parse().ok();
        } else if line.trim().is_empty()
            && let Some(length) = length
        {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body).ok()?;
            return Some(body);
        }
    }
}

pub(crate) fn send(message: &Value) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let header = format!("Content-Length: {}\r\n\r\n", body.len());
    let mut output = io::stdout().lock();
    output.write_all(&[header.as_bytes(), &body].concat())?;
    output.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_header_costs_only_its_own_message() {
        let mut input = "Content-Length: x\r\n\r\n{}content-length: 1\r\nContent-Type: a\r\n\r\n1\
            Content-Length: 99999999999999\r\n\r\n2"
            .as_bytes();
        let bodies: Vec<_> = std::iter::from_fn(|| read_body(&mut input)).collect();
        assert_eq!(bodies, [b"1", b"2"]);
    }
}
