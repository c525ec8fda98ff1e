//! The servers that one request may use, and the running links that requests share.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;

use super::declared::{self, Declared};
use super::link::{Link, Plan, State};
use super::recipe::{self, Recipe, Way};
use super::session::Watcher;
use super::{access, content, offers};
use crate::config::{McpEntry, Settings};
use crate::protocol::{Grant, McpServer, McpState, ToolSpec};
use crate::sandbox::Jail;
use crate::secrets::Redactor;

/// A server that no request has wanted for this long is stopped.
const LONGEST_IDLE: Duration = Duration::from_secs(3600);

/// By all that a server was started with, so that terminals with different keys or flags each get their own.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<HashMap<String, Kept>>>);

struct Kept {
    link: Arc<Link>,
    /// The file that declared it, and what it said.
    origin: (PathBuf, McpEntry),
    wanted: Instant,
}

#[derive(Clone)]
pub struct Fleet {
    pub(super) settings: Arc<Settings>,
    pool: Pool,
    jail: Jail,
    declared: Arc<[Declared]>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Off(&'static str);

impl Fleet {
    /// Nothing starts until a server is asked about.
    pub fn new(pool: &Pool, settings: Arc<Settings>, jail: Jail) -> Result<Self> {
        Ok(Self { pool: pool.clone(), jail, declared: declared::all(&settings)?.into(), settings })
    }

    /// The servers that are meant to run.
    pub fn names(&self) -> Vec<&str> {
        self.declared.iter().filter(|it| self.check_on(it).is_ok()).map(|it| it.name.as_str()).collect()
    }

    pub fn owns(&self, tool: &str) -> bool {
        self.owner(tool).is_some()
    }

    /// What to call to have a server that lacks access asked about, while its tools are unknown.
    pub fn starter(server: &str) -> String {
        offers::prefix(server) + "start"
    }

    /// The server that a tool of this name would belong to.
    pub(super) fn owner(&self, tool: &str) -> Option<&str> {
        let owners = self.declared.iter().filter(|it| tool.starts_with(&offers::prefix(&it.name)));
        owners.map(|it| it.name.as_str()).filter(|name| *name != "skill").max_by_key(|name| name.len())
    }

    /// The tools of the servers that are ready. The others start.
    pub fn specs(&self) -> Vec<ToolSpec> {
        let ready = self.links().filter_map(|link| if let State::Ready(it) = link.state() { Some(it) } else { None });
        ready.flat_map(|session| session.lists().offers.clone()).map(|offer| offer.spec).collect()
    }

    /// Waits until no server whose name passes is still starting, or for `patience`.
    pub async fn settle(&self, patience: Duration, passes: impl Fn(&str) -> bool) {
        let links: Vec<_> = self.links().filter(|link| passes(&link.plan.name)).collect();
        tokio::time::timeout(patience, join_all(links.iter().map(|link| link.settled()))).await.ok();
    }

    /// What the user has not been told yet.
    pub fn new_failures(&self) -> Vec<String> {
        let is_new = |name: &&str| match self.link(name) {
            Ok(link) => matches!(link.state(), State::Failed { .. }) && !link.reported.swap(true, Ordering::Relaxed),
            Err(_) => true,
        };
        let told = |server: McpServer| Some(format!("The MCP server {} failed: {}", server.name, server.problem?));
        self.names().into_iter().filter(is_new).filter_map(|name| told(self.describe(self.find(name).ok()?))).collect()
    }

    pub fn servers(&self) -> Vec<McpServer> {
        self.declared.iter().map(|declared| self.describe(declared)).collect()
    }

    /// A call that is under way keeps the old server until it ends.
    pub fn restart(&self, name: &str) -> Result<()> {
        self.pool.0.lock().retain(|_, kept| !self.is_here(kept, name));
        self.link(name).map(drop).with_context(|| format!("Cannot start {name}"))
    }

    /// Call this only with a person's word.
    pub fn allow(&self, name: &str, grant: &Grant) -> Result<()> {
        let entry = self.entry(name)?;
        ensure!(entry.command.is_some(), "{name} does not run on this machine, so it has no sandbox to widen");
        access::remember(entry, &self.settings, grant)?;
        self.restart(name)
    }

    pub async fn prompt(&self, server: &str, name: &str, arguments: &BTreeMap<String, String>) -> Result<String> {
        let State::Ready(session) = self.link(server)?.settled().await else { bail!("{server} is not running") };
        let params = json!({"name": name, "arguments": arguments});
        Ok(content::prompt(&session.request("prompts/get", params, &Watcher::default()).await?))
    }

    /// The running server of that name, started if need be.
    pub(super) fn link(&self, name: &str) -> Result<Arc<Link>> {
        let (declared, settings) = (self.find(name)?, &self.settings);
        self.check_on(declared)?;
        let entry = self.entry(name)?;
        declared::check_name(name)?;
        let recipe = Recipe::of(entry, settings)?;
        let grant = match &recipe.way {
            Way::Local(_) => access::granted(entry, settings)?,
            Way::Remote { url, .. } => {
                let is_local = url.parse().is_ok_and(|url| crate::model::http::is_local(&url));
                ensure!(is_local || !settings.flags.offline, Off("Assent runs with --offline"));
                Grant::default()
            }
        };
        let confinement = (format!("{:?}", self.jail), &settings.config.sandbox, &settings.read_only);
        let (key, origin) =
            (super::digest(&(name, &recipe, &grant, confinement)), (declared.source.clone(), entry.clone()));
        let mut pool = self.pool.0.lock();
        pool.retain(|other, kept| {
            let is_outdated = self.is_here(kept, name) && kept.origin.0 == origin.0 && kept.origin.1 != origin.1;
            !is_outdated && (*other == key || kept.wanted.elapsed() < LONGEST_IDLE)
        });
        let kept = pool.entry(key).or_insert_with(|| {
            let (settings, jail, (log, secrets)) = (settings.clone(), self.jail.clone(), Default::default());
            let link = Link::start(Plan { name: name.into(), recipe, grant, settings, jail, log, secrets });
            Kept { link: link.into(), origin, wanted: Instant::now() }
        });
        kept.wanted = Instant::now();
        Ok(kept.link.clone())
    }

    pub(super) fn entry(&self, name: &str) -> Result<&McpEntry> {
        self.find(name)?.entry.as_ref().map_err(|error| anyhow!("{error}"))
    }

    /// The wider grant that a server which failed with `output` seems to need.
    pub(super) fn wanted(&self, link: &Link, output: &str) -> Option<Grant> {
        let Way::Local(program) = &link.plan.recipe.way else { return None };
        access::wanted(program, &link.plan.grant, output, &self.settings)
    }

    fn links(&self) -> impl Iterator<Item = Arc<Link>> {
        self.declared.iter().filter_map(|declared| self.link(&declared.name).ok())
    }

    fn is_here(&self, kept: &Kept, name: &str) -> bool {
        kept.link.plan.name == name && kept.link.plan.settings.workspace == self.settings.workspace
    }

    fn find(&self, name: &str) -> Result<&Declared> {
        let found = self.declared.iter().find(|declared| declared.name == name);
        found.with_context(|| format!("There is no MCP server named {name}. `assent mcp list` shows them"))
    }

    fn check_on(&self, declared: &Declared) -> Result<()> {
        ensure!(!declared.entry.as_ref().is_ok_and(|entry| entry.disabled), Off("its entry says `disabled`"));
        let assigned = self.settings.identity.mcp_servers.as_ref();
        ensure!(assigned.is_none_or(|names| names.contains(&declared.name)), Off("this identity does not have it"));
        Ok(())
    }

    fn describe(&self, declared: &Declared) -> McpServer {
        let redactor = Redactor::new(&self.settings).unwrap_or_default();
        let target = redactor.redact(&declared.entry.as_ref().map(recipe::target).unwrap_or_default()).into_owned();
        let (name, source) = (declared.name.clone(), declared.source.clone());
        let mut server = McpServer { name, source, target, ..McpServer::default() };
        let link = match self.link(&declared.name) {
            Ok(link) => link,
            Err(error) => {
                let state = if error.is::<Off>() { McpState::Off } else { McpState::Failed };
                return McpServer { state, problem: Some(format!("{error:#}")), ..server };
            }
        };
        let (state, log) = (link.state(), link.plan.log.text());
        let shown = |text: &str| redactor.redact(&link.plan.masked(text)).into_owned();
        (server.grant, server.log) = (link.plan.grant.clone(), shown(&log).lines().map(String::from).collect());
        match state {
            State::Starting => server,
            State::Ready(session) => {
                let lists = session.lists();
                let tools = lists.offers.iter().map(|offer| offer.spec.name.clone()).collect();
                let wants = self.wanted(&link, "");
                McpServer { state: McpState::Ready, tools, prompts: lists.prompts.clone(), wants, ..server }
            }
            State::Failed { why, .. } => {
                let wants = self.wanted(&link, &format!("{log}\n{why}"));
                McpServer { state: McpState::Failed, problem: Some(shown(&why)), wants, ..server }
            }
        }
    }
}
