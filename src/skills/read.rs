//! `skill_read`: loads a skill's instructions, or a file that came with them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::shelf::read_text;
use super::{INSTRUCTIONS_FILE, Skill, TOOL_FILE};
use crate::policy::Approved;
use crate::protocol::{Action, Outcome, ToolSpec};
use crate::sandbox::{Access, resolve_links};
use crate::tools::{Env, Prepared, Tool, parse, spec};

const MOST_FILES_NAMED: usize = 30;

pub struct Read {
    pub skills: Vec<Skill>,
}

#[derive(Deserialize)]
struct Arguments {
    name: String,
    #[serde(default)]
    file: PathBuf,
}

impl Read {
    /// The skill, and the file in it unless that is its instructions.
    fn asked(&self, arguments: &Value) -> Result<(&Skill, Option<PathBuf>)> {
        let Arguments { name, file } = parse(arguments)?;
        let names = || self.skills.iter().map(|skill| &*skill.name).collect::<Vec<_>>().join(", ");
        let skill = self.skills.iter().find(|skill| skill.name == super::as_name(&name));
        let skill = skill.with_context(|| format!("There is no skill named {name}. There are: {}.", names()))?;
        Ok((skill, Some(file).filter(|file| file.file_name().is_some())))
    }
}

#[async_trait]
impl Tool for Read {
    fn spec(&self) -> ToolSpec {
        spec(
            super::READ,
            0,
            "Load a skill's instructions, or one of its files",
            &[("name", "string"), ("file?", "string")],
        )
    }

    async fn prepare(&self, arguments: &Value, env: &Env) -> Result<Prepared> {
        let (skill, file) = self.asked(arguments)?;
        let file = file.unwrap_or(INSTRUCTIONS_FILE.into());
        let path = resolve_links(&skill.folder.join(&file))?;
        if path.starts_with(&env.settings.workspace) && !env.jail.hides(&skill.folder, true) {
            env.jail.resolve(&path, Access::Read)?;
        }
        Ok(Prepared::new(
            format!("read {} of the skill {}", file.display(), skill.name),
            Action::Read { paths: vec![path] },
        ))
    }

    async fn run(&self, approved: &Approved, _: &Env) -> Result<Outcome> {
        let (skill, file) = self.asked(&approved.proposal().arguments)?;
        if let Some(file) = file {
            return read_text(&skill.folder, &file).map(Outcome::done);
        }
        let mut text = format!("Follow these instructions of the skill {}.\n\n{}", skill.name, skill.instructions.body);
        if let Some((name, declaration)) = skill.tool_name().zip(skill.declaration.as_ref()) {
            text += &format!("\n\nIts tool is {name}, with the arguments {}", declaration.parameters);
        }
        let files = skill.files().map(|file| file.display().to_string());
        let is_extra = |file: &String| !file.eq_ignore_ascii_case(INSTRUCTIONS_FILE) && file != TOOL_FILE;
        let files: Vec<_> = files.filter(is_extra).take(MOST_FILES_NAMED).collect();
        if !files.is_empty() {
            let (folder, files) = (skill.folder.display(), files.join(", "));
            text += &format!("\n\n{}(name, file) reads its other files, which are in {folder}: {files}", super::READ);
        }
        Ok(Outcome::done(text))
    }
}
