//! Arguments that need more than parsing.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use crate::wire::{Letter, MAX_MESSAGE_BYTES, request_id};

/// Ready to send: with its text read from standard input if it was `-`, and with a request id.
pub fn letter(mut letter: Letter) -> Result<Letter> {
    if letter.text == "-" {
        let mut bytes = Vec::new();
        io::stdin().take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
        ensure!(
            bytes.len() <= MAX_MESSAGE_BYTES,
            "standard input is over the size limit of a message (102400 bytes by default, {MAX_MESSAGE_BYTES} at most). \
             Put it in a file and pass that with --ref"
        );
        let text = String::from_utf8(bytes)
            .context("standard input is not UTF-8 text; convert it, or pass the file with --ref")?;
        letter.text = text.strip_prefix('\u{feff}').unwrap_or(&text).to_owned();
    }
    letter.request_id = Some(request_id());
    Ok(letter)
}

pub fn moment(text: &str) -> Result<Timestamp, String> {
    crate::text::moment(text, Timestamp::now())
}
