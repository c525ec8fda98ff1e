//! The vector index: an exact scan, and for very many vectors a graph that spares most of it.

mod graph;
mod vector;

use std::collections::{HashMap, HashSet};

pub use self::graph::Graph;
pub use self::vector::Vector;
use super::{Scored, best};

/// Below this a scan takes a few milliseconds, and a graph would only cost memory.
const GRAPH_FROM: usize = 100_000;

/// From here on a second thread saves more than it costs.
const SPLIT_FROM: usize = 10_000;
/// A vector that the graph lacks is looked up by its id, which takes as long as scanning this many.
const LOOK_UP_COST: usize = 16;

/// Lives in memory; its owner keeps the vectors, of one model, and fills it.
#[derive(Default)]
pub struct VectorIndex {
    vectors: indexmap::IndexMap<u64, Vector>,
    /// It cannot forget, so it only proposes ids, and `vectors` has the last word.
    graph: Option<Graph>,
    outside_graph: HashSet<u64>,
}

impl VectorIndex {
    pub fn insert(&mut self, id: u64, vector: Vector) {
        let replaced = self.vectors.insert(id, vector).is_some();
        if self.graph.as_ref().is_some_and(|graph| replaced || !graph.ids().contains(&id)) {
            self.outside_graph.insert(id);
        }
    }

    pub fn remove(&mut self, id: u64) {
        self.vectors.swap_remove(&id);
        self.outside_graph.remove(&id);
    }

    pub fn get(&self, id: u64) -> Option<&Vector> {
        self.vectors.get(&id)
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.vectors.keys().copied()
    }

    pub fn wants_first_graph(&self) -> bool {
        self.graph.is_none() && self.count() >= GRAPH_FROM
    }

    pub fn count(&self) -> usize {
        self.vectors.len()
    }

    /// The similarity of every vector that is `wanted`, in no order.
    pub fn scores(&self, query: &Vector, wanted: impl Fn(u64) -> bool + Sync) -> Vec<Scored> {
        let scan = |part: &indexmap::map::Slice<u64, Vector>| -> Vec<Scored> {
            let wanted = part.iter().filter(|(id, _)| wanted(**id));
            wanted.map(|(&id, vector)| Scored { id, score: query.similarity(vector) }).collect()
        };
        if self.count() < SPLIT_FROM {
            return scan(self.vectors.as_slice());
        }
        let (front, back) = self.vectors.as_slice().split_at(self.count() / 2);
        let (front, back) = super::side_by_side(|| scan(front), || scan(back));
        [front, back].concat()
    }

    /// The `most` nearest in order, through the graph if that is quicker.
    pub fn nearest(&self, query: &Vector, most: usize) -> Vec<Scored> {
        let is_quicker = |_: &&Graph| self.outside_graph.len() * LOOK_UP_COST < self.count();
        let proposed = self.graph.as_ref().filter(is_quicker).and_then(|graph| graph.near(query, most).ok());
        let Some(proposed) = proposed else { return best(self.scores(query, |_| true), most) };
        let proposed = proposed.iter().filter(|id| !self.outside_graph.contains(id));
        let score = |&id| Some(Scored { id, score: query.similarity(self.get(id)?) });
        best(proposed.chain(&self.outside_graph).filter_map(score).collect(), most)
    }

    /// What to build a new graph from, if one is due: there is none, or a quarter of it is out of date.
    pub fn due_for_graph(&self) -> Option<HashMap<u64, Vector>> {
        let in_graph = self.graph.as_ref().map(|graph| graph.ids().len());
        let current = self.count() - self.outside_graph.len();
        let is_due = in_graph.is_none_or(|all| self.outside_graph.len().max(all.saturating_sub(current)) > all / 4);
        (is_due && self.count() >= GRAPH_FROM).then(|| self.vectors.clone().into_iter().collect())
    }

    pub fn use_graph(&mut self, graph: Graph) {
        self.outside_graph = self.vectors.keys().filter(|id| !graph.ids().contains(id)).copied().collect();
        self.graph = Some(graph);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(id: u64) -> Vector {
        let bytes = crate::search::key_of(id.to_le_bytes()).to_le_bytes();
        Vector::new(&bytes.map(|byte| f32::from(byte.cast_signed())))
    }

    #[test]
    fn a_saved_graph_agrees_with_the_scan_after_a_third_was_replaced() {
        let (mut index, folder) = (VectorIndex::default(), tempfile::tempdir().unwrap());
        (0..150).for_each(|id| index.insert(id, vector(id)));
        let graph = Graph::build((0..150).map(|id| (id, vector(id))).collect(), || true).unwrap();
        graph.save(folder.path()).unwrap();
        index.use_graph(Graph::load(folder.path()).unwrap());
        for id in 0..50 {
            index.remove(id);
            index.insert(id + 1000, vector(id + 1000));
        }
        for query in (2000..2010).map(vector) {
            assert_eq!(index.nearest(&query, 5), best(index.scores(&query, |_| true), 5));
        }
        std::fs::write(folder.path().join("graph.hnsw.data"), "damaged").unwrap();
        assert!(Graph::load(folder.path()).is_err());
    }
}
