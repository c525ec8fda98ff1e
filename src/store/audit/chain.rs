//! The hash chain. A line's `entry_hash` is the SHA-256 of the line's bytes without that last field.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::protocol::{AuditLine, ChainState, MAX_LINE_BYTES};

const INDEX: &[u8] = br#"{"index":"#;
const PREV_HASH: &[u8] = br#","prev_hash":""#;
const ENTRY_HASH: &[u8] = br#","entry_hash":""#;

/// The end of a chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub entries: u64,
    pub hash: String,
}

impl Default for Head {
    fn default() -> Self {
        Self { entries: 0, hash: "0".repeat(64) }
    }
}

fn hash_of(body: &[u8]) -> String {
    hex::encode(Sha256::new().chain_update(body).chain_update(b"}").finalize())
}

/// Splits at a line's last string field: what comes before it, and its value.
fn split_last<'a>(text: &'a [u8], field: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::rfind(text, field)?;
    Some((&text[..at], text[at + field.len()..].strip_suffix(b"\"")?))
}

impl Head {
    /// Makes `line` the next in the chain, and gives its bytes.
    pub fn seal(&mut self, line: &mut AuditLine) -> Result<Vec<u8>> {
        (line.index, line.prev_hash) = (self.entries + 1, self.hash.clone());
        let mut bytes = serde_json::to_vec(line)?;
        bytes.truncate(memmem::rfind(&bytes, ENTRY_HASH).context("an audit line has no entry_hash")?);
        line.entry_hash = hash_of(&bytes);
        bytes.extend([ENTRY_HASH, line.entry_hash.as_bytes(), b"\"}\n"].concat());
        *self = Self { entries: line.index, hash: line.entry_hash.clone() };
        Ok(bytes)
    }

    /// Moves on to `line` if it is the next in the chain, or says what is wrong with it.
    pub fn advance(&mut self, line: &[u8]) -> Result<(), String> {
        let (before, hash) = Self::around(line)?;
        if before.entries != self.entries {
            return Err(format!("it is entry {}, where entry {} should be", before.entries + 1, self.entries + 1));
        }
        if before.hash != self.hash {
            return Err("it does not follow from the line before it".into());
        }
        *self = Self { entries: self.entries + 1, hash };
        Ok(())
    }

    /// The head that a line claims to follow, and the line's own checked hash.
    fn around(line: &[u8]) -> Result<(Self, String), String> {
        let fields = || {
            let (body, claimed) = split_last(line.trim_ascii().strip_suffix(b"}")?, ENTRY_HASH)?;
            let index = body.strip_prefix(INDEX)?.split(|&byte| byte == b',').next()?;
            let entries = str::from_utf8(index).ok()?.parse::<u64>().ok()?.checked_sub(1)?;
            let hash = str::from_utf8(split_last(body, PREV_HASH)?.1).ok()?.into();
            Some((Self { entries, hash }, body, claimed))
        };
        let (before, body, claimed) = fields().ok_or("it is not an audit line as Assent writes them")?;
        let hash = hash_of(body);
        if hash.as_bytes() == claimed { Ok((before, hash)) } else { Err("its content does not match its hash".into()) }
    }

    fn state(self, first: u64, fault: Option<String>) -> ChainState {
        ChainState { first, entries: self.entries + 1 - first, tail_hash: self.hash, fault }
    }
}

/// Gives each line of the file's first `bytes` to `check`, and names the first that it faults.
fn first_fault(path: &Path, bytes: u64, mut check: impl FnMut(&[u8]) -> Result<(), String>) -> Result<Option<String>> {
    let named = || format!("Cannot read {}", path.display());
    let mut reader = BufReader::with_capacity(1 << 18, File::open(path).with_context(named)?.take(bytes));
    let (mut line, mut number) = (Vec::new(), 0);
    while reader.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).with_context(named)? > 0 {
        number += 1;
        let checked = match line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii() {
            _ if line.len() == MAX_LINE_BYTES => Err(format!("it is over {} MiB", MAX_LINE_BYTES >> 20)),
            [] => Ok(()),
            line => check(line),
        };
        if let Err(why) = checked {
            return Ok(Some(format!("{} line {number}: {why}", path.display())));
        }
        line.clear();
    }
    Ok(None)
}

/// Checks the whole log, each file up to its size, against the head that the store holds.
pub fn verify_anchored(files: &[(u64, PathBuf)], anchor: &Head) -> Result<ChainState> {
    let mut head = Head::default();
    for (bytes, path) in files {
        if let Some(fault) = first_fault(path, *bytes, |line| head.advance(line))? {
            return Ok(head.state(1, Some(fault)));
        }
    }
    let fault = (head != *anchor).then(|| match anchor.entries.saturating_sub(head.entries) {
        0 => "the log does not end in the line that the store anchored: it was rewritten".into(),
        _ => format!(
            "the log ends at line {}, but the store anchored {}: its tail was cut or a file is missing",
            head.entries, anchor.entries
        ),
    });
    Ok(head.state(1, fault))
}

/// Checks one file by itself. It may start anywhere in a chain.
pub fn verify_copy(path: &Path) -> Result<ChainState> {
    let (mut head, mut first) = (Head::default(), None);
    let fault = first_fault(path, u64::MAX, |line| {
        if first.is_none() {
            head = Head::around(line)?.0;
            first = Some(head.entries + 1);
        }
        head.advance(line)
    })?;
    Ok(head.state(first.unwrap_or(1), fault))
}
