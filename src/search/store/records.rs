//! What the embedded store keeps in sled: each file's state and passages' keys, and the vectors.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::FileState;
use crate::search::{Vector, VectorIndex, key_of};
use crate::store::Tree;

const CACHE_BYTES: u64 = 1 << 20;
/// No path is empty.
const GENERATION: &str = "";
const FILES: &str = "files";
const VECTORS: &str = "vectors ";

#[derive(Serialize, Deserialize)]
pub struct FileRecord {
    pub state: FileState,
    /// Of each passage's gist, in order.
    pub keys: Vec<u64>,
}

/// The ids that a file's passages have in the word index.
pub fn passage_ids(path: &str) -> impl Iterator<Item = u64> + use<> {
    let first = key_of(path);
    (0..).map(move |place| first.wrapping_add(place))
}

/// The files' records, in memory.
#[derive(Default)]
pub struct Catalogue {
    pub files: BTreeMap<String, FileRecord>,
    /// The ids of the passages with each key.
    pub sharing: HashMap<u64, Vec<u64>>,
}

impl Catalogue {
    pub fn set(&mut self, path: String, record: Option<FileRecord>) {
        for (key, id) in self.files.remove(&path).into_iter().flat_map(|former| former.keys).zip(passage_ids(&path)) {
            let ids = self.sharing.entry(key).or_default();
            ids.iter().rposition(|other| *other == id).map(|place| ids.swap_remove(place));
            if ids.is_empty() {
                self.sharing.remove(&key);
            }
        }
        if let Some(record) = record {
            for (key, id) in record.keys.iter().zip(passage_ids(&path)) {
                self.sharing.entry(*key).or_insert_with(|| Vec::with_capacity(1)).push(id);
            }
            self.files.insert(path, record);
        }
    }
}

/// A database of its own, since opening one takes time and memory by its size, and the server's must open at once.
pub struct Records {
    db: sled::Db,
    failed: CancellationToken,
}

impl Records {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None).open();
        let failed = CancellationToken::new();
        // sled's own threads hold on to a closed database's lock for a moment.
        for _ in 0..100 {
            match open() {
                Err(sled::Error::Io(error)) if error.to_string().contains("acquire lock") => {}
                opened => return Ok(Self { db: opened?, failed }),
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(Self { db: open()?, failed })
    }

    /// With the stamp of the word index that matches it.
    pub fn catalogue(&self) -> Result<(Catalogue, String)> {
        let (mut catalogue, mut generation) = (Catalogue::default(), String::new());
        for entry in &self.db.open_tree(FILES)? {
            let (path, value) = entry?;
            match str::from_utf8(&path)? {
                GENERATION => generation = str::from_utf8(&value)?.into(),
                path => catalogue.set(path.into(), Some(serde_json::from_slice(&value)?)),
            }
        }
        Ok((catalogue, generation))
    }

    pub fn write_files(&self, files: &[(String, Option<FileRecord>)], generation: Option<&str>) -> Result<()> {
        let mut batch = sled::Batch::default();
        generation.inspect(|generation| batch.insert(GENERATION, *generation));
        for (path, record) in files {
            match record {
                Some(record) => batch.insert(path.as_str(), serde_json::to_vec(record)?),
                None => batch.remove(path.as_str()),
            }
        }
        self.write(FILES, batch)
    }

    pub fn forget_files(&self) -> Result<()> {
        Ok(self.db.drop_tree(FILES).map(drop)?)
    }

    pub fn vectors(&self, model: &str) -> Result<VectorIndex> {
        let mut index = VectorIndex::default();
        for entry in &self.db.open_tree(format!("{VECTORS}{model}"))? {
            let (key, value) = entry?;
            index.insert(u64::from_be_bytes(key[..].try_into()?), Vector::from_bytes(&value).context("a bad vector")?);
        }
        Ok(index)
    }

    pub fn write_vectors(&self, model: &str, added: &[(u64, Vector)], removed: &[u64]) -> Result<()> {
        let mut batch = sled::Batch::default();
        added.iter().for_each(|(key, vector)| batch.insert(&key.to_be_bytes(), vector.as_bytes()));
        removed.iter().for_each(|key| batch.remove(&key.to_be_bytes()));
        self.write(&format!("{VECTORS}{model}"), batch)
    }

    pub fn forget_vectors_but(&self, model: Option<&str>) -> Result<()> {
        for name in self.db.tree_names() {
            if name.strip_prefix(VECTORS.as_bytes()).is_some_and(|of| Some(of) != model.map(str::as_bytes)) {
                self.db.drop_tree(name)?;
            }
        }
        Ok(())
    }

    fn write(&self, tree: &str, batch: sled::Batch) -> Result<()> {
        Tree::open(&self.db, tree, &self.failed)?.commit(batch)
    }
}
