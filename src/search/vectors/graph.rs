//! An HNSW graph, kept on disk so that `hnsw_rs` never reads a damaged one: it would end the process.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use hnsw_rs::prelude::{AnnT, Distance, Hnsw, HnswIo};

use super::vector::{Vector, similarity};
use crate::search::contained;

const LINKS: usize = 16;
/// `hnsw_rs` saves only a graph with this many.
const LAYERS: usize = 16;
const BUILD_BREADTH: usize = 128;
const SEARCH_BREADTH: usize = 400;
const NAME: &str = "graph";
const CHECKSUM: &str = "graph.sha256";

struct Cosine;

impl Distance<u8> for Cosine {
    fn eval(&self, a: &[u8], b: &[u8]) -> f32 {
        // Rounding takes equal vectors below zero, on which the library panics.
        (1.0 - similarity(a, b)).max(0.0)
    }
}

pub struct Graph {
    hnsw: Hnsw<'static, u8, Cosine>,
    ids: HashSet<u64>,
}

impl Graph {
    /// Takes about a minute for 100,000 vectors, on the calling thread. `go_on` is asked before each.
    pub fn build(vectors: HashMap<u64, Vector>, go_on: impl Fn() -> bool) -> Result<Self> {
        contained(|| {
            let mut hnsw = Hnsw::new(LINKS, vectors.len(), LAYERS, BUILD_BREADTH, Cosine);
            // The library links to a point of an upper layer poorly from the lowest, so there should be few.
            hnsw.modify_level_scale(0.4);
            for (id, vector) in vectors {
                ensure!(go_on(), "it was stopped");
                hnsw.insert((vector.as_bytes(), id as usize));
            }
            Ok(Self::over(hnsw))
        })
    }

    fn over(hnsw: Hnsw<'static, u8, Cosine>) -> Self {
        let ids = hnsw.get_point_indexation().into_iter().map(|point| point.get_origin_id() as u64).collect();
        Self { hnsw, ids }
    }

    pub(super) fn ids(&self) -> &HashSet<u64> {
        &self.ids
    }

    /// Many more than `most`, since some may have been removed.
    pub(super) fn near(&self, query: &Vector, most: usize) -> Result<Vec<u64>> {
        let breadth = SEARCH_BREADTH.max(most * 2);
        let found = contained(|| Ok(self.hnsw.search(query.as_bytes(), breadth, breadth)))?;
        Ok(found.iter().map(|neighbour| neighbour.d_id as u64).collect())
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::remove_dir_all(folder).ok();
        crate::config::create_private_dir(folder)?;
        contained(|| self.hnsw.file_dump(folder, NAME))?;
        Ok(fs::write(folder.join(CHECKSUM), checksum(folder)?)?)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        ensure!(fs::read(folder.join(CHECKSUM))? == checksum(folder)?, "its data is damaged");
        // The graph borrows from its loader, which is no more than a path.
        let loader = Box::leak(Box::new(HnswIo::new(folder, NAME)));
        contained(|| loader.load_hnsw_with_dist(Cosine).map(Self::over))
    }
}

fn checksum(folder: &Path) -> Result<Vec<u8>> {
    let of = |part| crate::files::sha256(&folder.join(format!("{NAME}.hnsw.{part}")));
    Ok([of("graph")?, of("data")?].concat().into())
}
