//! Keeps something large in memory while it is in use, and gives the memory back afterwards.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

const IDLE_LIMIT: Duration = Duration::from_secs(30);

type Slot<T> = Mutex<Option<(Arc<T>, Instant)>>;

pub struct Resident<T: ?Sized>(Arc<Slot<T>>);

impl<T: ?Sized> Default for Resident<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: ?Sized + Send + Sync + 'static> Resident<T> {
    /// Blocks while `load` runs, here or on another thread. It stays loaded for as long as the result is held.
    pub fn get(&self, load: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        let mut slot = self.0.lock();
        let held = match &*slot {
            Some((held, _)) => held.clone(),
            None => {
                let (loaded, slot) = (load()?, Arc::downgrade(&self.0));
                std::thread::Builder::new().name("unload".into()).spawn(move || unload_when_idle(&slot))?;
                loaded
            }
        };
        *slot = Some((held.clone(), Instant::now()));
        Ok(held)
    }

    pub fn unload(&self) {
        self.0.lock().take();
    }
}

fn unload_when_idle<T: ?Sized>(slot: &Weak<Slot<T>>) {
    loop {
        std::thread::sleep(IDLE_LIMIT / 4);
        let Some(slot) = slot.upgrade() else { break };
        let mut slot = slot.lock();
        slot.take_if(|(held, used)| Arc::strong_count(held) == 1 && used.elapsed() >= IDLE_LIMIT);
        if slot.is_none() {
            break;
        }
    }
    crate::platform::release_freed_memory();
}
