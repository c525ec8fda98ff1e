//! Which outside tools a thread's requests list. It is settled when the thread starts, to keep the model's cache.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::policy::Approved;
use crate::protocol::{Outcome, Setup, ToolSpec};
use crate::server::{Server, Turn};
use crate::tools::{Env, Prepared, Tool};
use crate::{skills, web};

/// From this many tokens on, every tool that is ready is listed.
const WIDE_WINDOW: u32 = 100_000;
/// OpenAI takes 128 tools in all. The rest stay behind the gateway.
const MOST_LISTED: usize = 100;
const TREE: &str = "listed-tools";

#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    /// The gateway's description.
    pub gateway: String,
    pub direct: Vec<ToolSpec>,
}

#[derive(Default)]
pub struct Listings {
    /// Of threads that are not stored.
    passing: Mutex<HashMap<String, Listing>>,
}

impl Listings {
    /// A change of identity, or to a model with another kind of window, starts afresh.
    pub async fn of(&self, turn: &Turn, ready: &[Arc<dyn Tool>], gateway: String) -> Result<Listing> {
        let (settings, thread) = (&turn.settings, &turn.thread);
        let window = match thread.is_running() {
            true => turn.server.models.resolve(settings).await.ok().map(|model| model.info().window),
            false => thread.with_entries(|entries| Some(Setup::latest(entries)?.window)),
        };
        let is_wide = window.is_some_and(|window| window >= WIDE_WINDOW);
        let key = format!("{}/{is_wide}/{}", thread.id, settings.identity.name);
        let tree = (!thread.ephemeral).then(|| turn.server.store().tree(TREE)).transpose()?;
        let kept = match &tree {
            Some(tree) => tree.get(&key)?.and_then(|kept| serde_json::from_slice(&kept).ok()),
            None => self.passing.lock().get(&key).cloned(),
        };
        if let Some(kept) = kept {
            return Ok(kept);
        }
        let is_of_use = |name: &str| name != skills::CREATE && !(settings.flags.offline && web::is_tool(name));
        let is_direct = |name: &str| (is_wide && is_of_use(name)) || settings.identity.lists_tool(name);
        let direct = ready.iter().map(|tool| tool.spec()).filter(|spec| is_direct(&spec.name)).take(MOST_LISTED);
        let listing = Listing { gateway, direct: direct.collect() };
        match tree {
            _ if !thread.is_running() => {}
            Some(tree) => {
                let listing = serde_json::to_vec(&listing)?;
                tree.write(|tree| tree.insert(key, listing))?;
            }
            None => drop(self.passing.lock().insert(key, listing.clone())),
        }
        Ok(listing)
    }

    pub fn forget(&self, server: &Server, thread: &str) -> Result<()> {
        server
            .store()
            .tree(TREE)?
            .write(|tree| tree.scan_prefix(format!("{thread}/")).keys().try_for_each(|key| tree.remove(key?).map(drop)))
    }
}

/// A tool as it was first listed. A call goes to the tool as it is now.
pub struct Listed {
    pub spec: ToolSpec,
    pub exists: bool,
}

#[async_trait]
impl Tool for Listed {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn redirect(&self, arguments: &Value) -> Result<Option<(String, Value)>> {
        Ok(self.exists.then(|| (self.spec.name.clone(), arguments.clone())))
    }

    async fn prepare(&self, _: &Value, _: &Env) -> Result<Prepared> {
        bail!("{} has been removed since this thread began.", self.spec.name)
    }

    async fn run(&self, _: &Approved, _: &Env) -> Result<Outcome> {
        bail!("{} has been removed since it was proposed.", self.spec.name)
    }
}
