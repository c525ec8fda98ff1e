//! Runs the tool that a skill declares, in the sandbox and with only what it declared.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Declaration, Skill};
use crate::config::Settings;
use crate::policy::Approved;
use crate::protocol::{Action, Grant, Outcome, Status, ToolSpec};
use crate::sandbox::{Confinement, Jail, Launch, Refused};
use crate::text::one_line;
use crate::tools::{Env, Prepared, Running, Tool};

/// They travel in the environment, where the kernel takes no more.
const LONGEST_ARGUMENTS_BYTES: usize = 100 << 10;
const MOST_FILES: usize = 5000;
const MOST_BYTES: u64 = 128 << 20;
/// Gives the script its arguments on stdin as well.
const FEED: &str = r#"printf %s "$SKILL_ARGUMENTS" | exec "$@""#;

#[derive(Clone)]
pub struct Script {
    name: String,
    skill: Skill,
    declaration: Declaration,
    jail: Jail,
}

/// Changes with the skill's place and with any of its files.
pub fn fingerprint(skill: &Skill) -> Result<String> {
    let (mut whole, mut bytes) = (Sha256::new_with_prefix(skill.folder.as_os_str().as_encoded_bytes()), 0);
    for (count, name) in skill.files().enumerate() {
        let path = skill.folder.join(&name);
        let found = path.symlink_metadata()?;
        bytes += found.len();
        let is_small = count < MOST_FILES && bytes <= MOST_BYTES;
        ensure!(is_small, "The skill {} has over {MOST_FILES} files or {} MiB.", skill.name, MOST_BYTES >> 20);
        let content = match found.is_file() {
            true => std::fs::read(&path)?,
            false => path.read_link().unwrap_or_default().into_os_string().into_encoded_bytes(),
        };
        whole.update(Sha256::digest(name.as_os_str().as_encoded_bytes()));
        whole.update(Sha256::digest(content));
    }
    Ok(hex::encode(whole.finalize()))
}

impl Script {
    pub fn of(skill: &Skill, jail: &Jail) -> Option<Self> {
        Some(Self {
            name: skill.tool_name()?,
            declaration: skill.declaration.clone()?,
            skill: skill.clone(),
            jail: jail.clone(),
        })
    }

    fn confine(&self, arguments: &Value, env: &Env) -> Result<Confinement> {
        let Declaration { network, writes, .. } = self.declaration;
        let folder = &self.skill.folder;
        let mut variables = BTreeMap::from([
            ("SKILL_ARGUMENTS".to_owned(), arguments.to_string()),
            ("SKILL_DIR".to_owned(), folder.display().to_string()),
            // Python's own cache would change the fingerprint.
            ("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()),
        ]);
        for (name, value) in arguments.as_object().into_iter().flatten() {
            let name = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            variables.insert(format!("ARG_{name}"), value.as_str().map_or_else(|| value.to_string(), String::from));
        }
        let launch = Launch {
            argv: [["/bin/sh", "-c", FEED, "sh"].map(String::from).into(), self.skill.command(&self.declaration)?]
                .concat(),
            env: variables,
            grant: Grant { network, read: vec![folder.clone()], ..Grant::default() },
            read_only: !writes,
            runs_git: true,
            ..Launch::default()
        };
        let mut settings = Settings::clone(&env.settings);
        settings.flags.allow_network = false;
        Confinement::new(&settings, &self.jail, launch)
    }

    fn propose(&self, arguments: &Value, env: &Env) -> Result<Prepared> {
        let Declaration { network, writes, script, .. } = &self.declaration;
        let flags = &env.settings.flags;
        ensure!(
            !(*network && flags.offline),
            Refused(format!("{} needs the network, and Assent runs with --offline.", self.name))
        );
        ensure!(arguments.to_string().len() <= LONGEST_ARGUMENTS_BYTES, "The arguments are over 100 KiB.");
        if let Err(error) = self.declaration.validator()?.validate(arguments) {
            bail!("The arguments are wrong: {error}. They must fit {}", self.declaration.parameters);
        }
        let may = if *writes { "read and write" } else { "only read" };
        let mut detail = format!(
            "{arguments:#}\n\nIt runs {}, which may {may} the workspace.",
            self.skill.folder.join(script).display()
        );
        if let Ok(source) = super::shelf::read_text(&self.skill.folder, script) {
            detail += &format!("\n\n{source}");
        }
        let grant = Grant { network: *network && !flags.allow_network, ..Grant::default() };
        let action = Action::External { detail, fingerprint: fingerprint(&self.skill)?, grant };
        let prepared = Prepared::new(one_line(&format!("{} {arguments}", self.name), 120), action);
        Ok(prepared.exposing(self.confine(arguments, env)?.exposed_secret(), env))
    }
}

#[async_trait]
impl Tool for Script {
    fn spec(&self) -> ToolSpec {
        let (description, parameters) =
            (self.skill.instructions.description.clone(), self.declaration.parameters.clone());
        ToolSpec { name: self.name.clone(), description, parameters, tier: 2 }
    }

    fn may_write(&self, _: &Approved) -> bool {
        self.declaration.writes
    }

    async fn prepare(&self, arguments: &Value, env: &Env) -> Result<Prepared> {
        let (script, arguments) = (self.clone(), arguments.clone());
        env.blocking(move |env| script.propose(&arguments, env)).await
    }

    async fn run(&self, approved: &Approved, env: &Env) -> Result<Outcome> {
        let (script, proposal) = (self.clone(), approved.proposal().clone());
        let confined = env.blocking(move |env| {
            let now = fingerprint(&script.skill)?;
            let is_as_approved =
                matches!(&proposal.action, Action::External { fingerprint, .. } if *fingerprint == now);
            ensure!(is_as_approved, "The skill changed after it was approved, so it was not run. Call it again.");
            script.confine(&proposal.arguments, env)
        });
        let (running, seconds) = (Running::start(confined).await?, self.declaration.timeout_secs);
        if running.watch(Duration::from_secs(seconds.into()), env).await {
            return Ok(running.outcome());
        }
        running.stop().await;
        Ok(match env.cancel.is_cancelled() {
            true => running.outcome_as(Status::Cancelled, "The user stopped it."),
            false => running.outcome_as(Status::Failed, &format!("Stopped after {seconds} s, its timeout_secs.")),
        })
    }
}
