//! `shell_run`: a command in the sandbox, in the foreground or left running as a job.

mod jobs;
mod output;
mod running;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

pub use self::running::Running;
use super::{Env, Prepared, Tool, parse, spec};
use crate::policy::{Approved, Script};
use crate::protocol::{Action, Grant, Outcome, SandboxLevel, Status, ToolSpec};
use crate::sandbox::{self, Backend, Confinement, Launch};

/// The kernel takes no longer argument.
const LONGEST_COMMAND_BYTES: usize = 120 << 10;
const LONGEST_TIMEOUT_SECONDS: u64 = 24 * 3600;
/// How long a background job is watched, so that a failure to start is seen at once.
const FIRST_LOOK: Duration = Duration::from_secs(1);

pub(super) fn add_to(toolbox: &mut super::Toolbox) {
    toolbox.add(Arc::new(Shell), true);
    toolbox.add(Arc::new(jobs::JobTool), false);
}

struct Shell;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    command: String,
    background: bool,
    timeout: Option<u64>,
    network: bool,
    unsandboxed: bool,
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> ToolSpec {
        let arguments = [
            ("command", "string"),
            ("background?", "boolean"),
            ("timeout?", "integer"),
            ("network?", "boolean"),
            ("unsandboxed?", "boolean"),
        ];
        spec("shell_run", 2, "Run a shell command in the project. background: leave a server running", &arguments)
    }

    fn unlisted_arguments(&self) -> &[&str] {
        &["timeout", "network", "unsandboxed"]
    }

    fn may_write(&self, approved: &Approved) -> bool {
        !matches!(&approved.proposal().action, Action::Command { command, .. } if Script::parse(command).only_reads())
    }

    fn redirect(&self, arguments: &Value) -> Result<Option<(String, Value)>> {
        Ok(jobs::call_for(&parse::<Arguments>(arguments)?.command))
    }

    async fn prepare(&self, arguments: &Value, env: &Env) -> Result<Prepared> {
        let Arguments { command, network, unsandboxed, background, .. } = parse(arguments)?;
        ensure!(!command.trim().is_empty(), "The command is empty.");
        ensure!(
            command.len() <= LONGEST_COMMAND_BYTES,
            "The command is over 120 KiB. Write it to a file and run that."
        );
        ensure!(
            !Script::parse(&command).nests_too_deeply(),
            "The command nests too deeply to be checked. Split it up."
        );
        let grant = Grant { network: network && !env.settings.flags.allow_network, unsandboxed, ..Grant::default() };
        // A refusal comes before anyone is asked. The usual case has none, and is spared a scan.
        let is_usual = env.settings.sandbox() == SandboxLevel::Strict
            && Backend::choose(&env.settings).is_ok_and(|backend| backend.guards_inside() || !env.remote);
        let confinement =
            if is_usual { None } else { Some(confine(command.clone(), grant.clone(), background, env).await?) };
        let secret = confinement.as_ref().and_then(Confinement::exposed_secret).filter(|_| !unsandboxed);
        Ok(proposal(if background { "start" } else { "run" }, command, grant).exposing(secret, env))
    }

    async fn run(&self, approved: &Approved, env: &Env) -> Result<Outcome> {
        let Action::Command { command, grant } = &approved.proposal().action else {
            bail!("The proposal has no command.")
        };
        let Arguments { background, timeout, .. } = parse(&approved.proposal().arguments)?;
        let running = Running::start(confine(command.clone(), grant.clone(), background, env)).await?;
        let seconds = timeout
            .filter(|seconds| *seconds > 0)
            .unwrap_or(env.settings.config.sandbox.timeout_seconds)
            .min(LONGEST_TIMEOUT_SECONDS);
        let ended = running.watch(if background { FIRST_LOOK } else { Duration::from_secs(seconds) }, env).await;
        let mut outcome = if ended {
            running.outcome()
        } else if env.cancel.is_cancelled() {
            running.stop().await;
            running.outcome_as(Status::Cancelled, "The user stopped it.")
        } else if background {
            jobs::keep(command, running, env)
        } else {
            running.stop().await;
            running.outcome_as(
                Status::Failed,
                &format!("Stopped after {seconds} s. Set timeout (seconds), or background for a server."),
            )
        };
        let is_denied_temp = |line: &str| line.contains(" /tmp/") && line.contains("Permission denied");
        if outcome.output.lines().any(is_denied_temp) {
            outcome.output += "\n[Temporary files go in $TMPDIR.]";
        }
        if approved.review().command.is_some() {
            outcome.output = format!("The user changed the command to: {command}\n{}", outcome.output);
        }
        Ok(outcome)
    }

    fn follow_up(&self, approved: &Approved, outcome: &Outcome, env: &Env) -> Option<Prepared> {
        let Action::Command { command, grant } = &approved.proposal().action else { return None };
        let failed = outcome.status == Status::Failed && outcome.exit_code.is_some();
        let wider =
            failed.then(|| sandbox::wider_grant(&env.settings, &env.jail, command, grant, &outcome.output))??;
        Some(proposal("run again", command.clone(), wider))
    }
}

fn proposal(verb: &str, command: String, grant: Grant) -> Prepared {
    let warning = (grant != Grant::default()).then(|| format!("This runs {}.", sandbox::in_words(&grant)));
    Prepared {
        warning,
        ..Prepared::new(format!("{verb} {}", crate::text::one_line(&command, 80)), Action::Command { command, grant })
    }
}

async fn confine(command: String, grant: Grant, long_lived: bool, env: &Env) -> Result<Confinement> {
    env.blocking(move |env| {
        let script = Script::parse(&command);
        let vetted = env.settings.sandbox() == SandboxLevel::Basic;
        let argv =
            if vetted { sandbox::basic::vet(&env.settings, &env.jail, &command)? } else { sandbox::shell(&command) };
        let (read_only, runs_git) = (script.only_reads(), script.may_run(&["git"]));
        let neighbours = jobs::supervisors(&env.thread);
        let launch = Launch { argv, grant, read_only, runs_git, vetted, long_lived, neighbours, ..Launch::default() };
        Confinement::new(&env.settings, &env.jail, launch)
    })
    .await
}
