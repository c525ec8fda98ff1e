//! `assent trust`: read a project's own settings, and let them count.

use anyhow::Result;

use super::{Invocation, output};
use crate::config::{self, Settings};
use crate::protocol::ProjectFile;

pub fn run(invocation: &Invocation) -> Result<()> {
    let untrusted = Settings::resolve(&invocation.paths, &invocation.context)?.untrusted;
    if untrusted.is_empty() {
        output::say("This project has no settings that wait for your trust.");
    }
    for file in untrusted {
        output::say(format_args!("{}:\n\n{}\n", file.path.display(), file.text.trim_end()));
        let question = "It can start programs, approve calls and choose where your code and keys are sent. Trust it?";
        output::confirm(question, "Run this in a terminal")?;
        config::trust(&invocation.paths, &file)?;
        output::say("Trusted, until it changes.");
    }
    Ok(())
}

pub fn mention_ignored(file: &ProjectFile) {
    output::note(format_args!("{} is ignored until you have read it with `assent trust`.", file.path.display()));
}
