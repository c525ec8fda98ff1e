//! Commands left running in the background. They belong to a thread, and end with the server at the latest.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::running::Running;
use crate::policy::Approved;
use crate::protocol::{Action, Outcome, Status, ToolSpec};
use crate::tools::{Env, Prepared, Tool, parse, spec};

const NAME: &str = "shell_job";
/// Past this, a thread's oldest job makes way.
const MOST_JOBS: usize = 8;
/// How long a look at a job waits for it to say more.
const LOOK: Duration = Duration::from_millis(300);

struct Job {
    command: String,
    running: Arc<Running>,
}

/// By thread, then by number.
static JOBS: Mutex<BTreeMap<String, BTreeMap<u64, Job>>> = Mutex::new(BTreeMap::new());

pub(super) fn supervisors(thread: &str) -> Vec<u32> {
    let jobs = JOBS.lock();
    let running = jobs.get(thread).into_iter().flat_map(BTreeMap::values).filter(|job| !job.running.has_ended());
    running.filter_map(|job| job.running.supervisor).collect()
}

pub(super) fn keep(command: &str, running: Running, env: &Env) -> Outcome {
    let mut all = JOBS.lock();
    let jobs = all.entry(env.thread.clone()).or_default();
    let number = jobs.last_key_value().map_or(1, |(last, _)| last + 1);
    let mut ending =
        format!("Running as job {number}. Run `jobs %{number}` for new output, `kill %{number}` to stop it.");
    if let Some((oldest, _)) = (jobs.len() >= MOST_JOBS).then(|| jobs.pop_first()).flatten() {
        ending += &format!(" Job {oldest} was stopped to make room.");
    }
    let mut outcome = running.outcome_as(Status::Done, &ending);
    outcome
        .notes
        .push("Undo cannot cover what this job changes from now on, as it cannot be told from your own work.".into());
    jobs.insert(number, Job { command: command.into(), running: running.into() });
    outcome
}

/// A shell's own words for jobs lead to this tool, so that no request has to list it.
pub(super) fn call_for(command: &str) -> Option<(String, Value)> {
    let arguments = match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["jobs"] => json!({}),
        [verb @ ("jobs" | "kill"), job] => {
            json!({ "job": job.strip_prefix('%')?.parse::<u64>().ok()?, "stop": verb == "kill" })
        }
        _ => return None,
    };
    Some((NAME.into(), arguments))
}

pub(super) struct JobTool;

#[derive(Deserialize)]
struct Arguments {
    job: Option<u64>,
    #[serde(default)]
    stop: bool,
}

#[async_trait]
impl Tool for JobTool {
    fn spec(&self) -> ToolSpec {
        spec(NAME, 0, "List background jobs, or read or stop one", &[("job?", "integer"), ("stop?", "boolean")])
    }

    async fn prepare(&self, arguments: &Value, _env: &Env) -> Result<Prepared> {
        let Arguments { job, stop } = parse(arguments)?;
        let title = job.map_or("list jobs".into(), |job| format!("{} job {job}", if stop { "stop" } else { "read" }));
        Ok(Prepared::new(title, Action::Read { paths: Vec::new() }))
    }

    async fn run(&self, approved: &Approved, env: &Env) -> Result<Outcome> {
        let Arguments { job, stop } = parse(&approved.proposal().arguments)?;
        let Some(number) = job else { return Ok(Outcome::done(list(&env.thread))) };
        let running = JOBS.lock().get(&env.thread).and_then(|jobs| Some(jobs.get(&number)?.running.clone()));
        let running = running.with_context(|| format!("There is no job {number}. Run `jobs` to list them."))?;
        if stop {
            running.stop().await;
        }
        let ended = running.watch(LOOK, env).await;
        if ended {
            JOBS.lock().get_mut(&env.thread).and_then(|jobs| jobs.remove(&number));
        }
        Ok(if stop {
            running.outcome_as(Status::Done, &format!("Job {number} was stopped."))
        } else {
            running.outcome()
        })
    }
}

fn list(thread: &str) -> String {
    let line = |(number, job): (&u64, &Job)| {
        format!(
            "%{number} {}: {}",
            if job.running.has_ended() { "ended" } else { "running" },
            crate::text::one_line(&job.command, 80)
        )
    };
    let lines: Vec<_> = JOBS.lock().get(thread).into_iter().flatten().map(line).collect();
    if lines.is_empty() { "There are no background jobs.".into() } else { lines.join("\n") }
}
