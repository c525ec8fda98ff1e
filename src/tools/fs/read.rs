//! `fs_read_file`: a page of a text file, exactly as it is, so that it can be quoted in an edit.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use humansize::{BINARY, format_size};
use serde::Deserialize;
use serde_json::Value;

use super::{PAGE_BYTES, approved_path, list, not_found, prepare_read};
use crate::files::MAX_FILE_BYTES;
use crate::policy::Approved;
use crate::protocol::{Outcome, ToolSpec};
use crate::tools::{Env, Prepared, Tool, parse, spec};
use crate::{patch, text};

const LONGEST_LINE: usize = 4000;

pub(super) struct ReadFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        let arguments = [("path", "string"), ("offset?", "integer"), ("limit?", "integer")];
        spec("fs_read_file", 0, "Read a file. offset: first line", &arguments)
    }

    async fn prepare(&self, arguments: &Value, env: &Env) -> Result<Prepared> {
        prepare_read("read", &parse::<Arguments>(arguments)?.path, env)
    }

    async fn run(&self, approved: &Approved, env: &Env) -> Result<Outcome> {
        let (path, arguments) = (approved_path(approved, env)?, parse(&approved.proposal().arguments)?);
        env.blocking(move |env| read(&path, &arguments, env)).await.map(Outcome::done)
    }
}

fn read(path: &Path, arguments: &Arguments, env: &Env) -> Result<String> {
    if path.is_dir() {
        return list::list(path, 1, env);
    }
    let file = env.jail.open(path)?.ok_or_else(|| not_found(path, env))?;
    let (name, size) = (env.jail.name(path), file.metadata()?.len());
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let head = reader.fill_buf()?;
    if size <= MAX_FILE_BYTES && encoding_rs::Encoding::for_bom(head).is_some() {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        return page(Cursor::new(text::decode(&bytes).as_bytes()), &name, size, arguments);
    }
    let size_in_words = format_size(size, BINARY);
    ensure!(
        !patch::is_binary(head),
        "{name} is a binary file of {size_in_words}, not text. Use a command to inspect it."
    );
    page(reader, &name, size, arguments)
}

fn page(mut reader: impl BufRead, name: &str, size: u64, arguments: &Arguments) -> Result<String> {
    let first = arguments.offset.unwrap_or(1).max(1);
    let (limit, room) = match arguments.limit {
        Some(limit @ 1..) => (limit, 4 * PAGE_BYTES),
        _ => (usize::MAX, PAGE_BYTES),
    };
    let mut passed = 0;
    while passed + 1 < first && reader.skip_until(b'\n')? > 0 {
        passed += 1;
    }
    let (mut page, mut line, mut shown) = (String::new(), Vec::new(), 0);
    while shown < limit
        && page.len() < room
        && reader.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? > 0
    {
        page += &String::from_utf8_lossy(&line).replace("\r\n", "\n");
        if let cut @ 1.. = if line.ends_with(b"\n") { 0 } else { reader.skip_until(b'\n')? } {
            page += &format!("[… {cut} more bytes on this line; a command can show them]\n");
        }
        line.clear();
        shown += 1;
    }
    if shown == 0 {
        ensure!(passed == 0, "{name} has only {}. Use a smaller offset.", text::counted(passed, "line"));
        return Ok(format!("[{name} is empty]"));
    }
    let last = passed + shown;
    if reader.fill_buf()?.is_empty() {
        return Ok(page);
    }
    let whole = match size {
        ..=MAX_FILE_BYTES => (last + reader.split(b'\n').count()).to_string(),
        _ => format!("a file of {}", format_size(size, BINARY)),
    };
    Ok(format!("{page}[Lines {first}-{last} of {whole}. For more, call again with offset={}.]", last + 1))
}
