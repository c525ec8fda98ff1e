//! What the tests named `fuzz` are made from. `PROPTEST_CASES=100000 cargo test fuzz` makes a long run of them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// One of `samples`, with a few stretches replaced by one of `pieces`, by any character or by nothing.
pub fn mutated(samples: Vec<String>, pieces: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    let piece = prop_oneof![6 => prop::sample::select(pieces.to_vec()).prop_map(String::from), 1 => ".?"];
    let edits = prop::collection::vec((any::<prop::sample::Index>(), 0..6_usize, piece), 0..5);
    (prop::sample::select(samples), edits).prop_map(|(mut text, edits)| {
        for (place, length, piece) in edits {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), &piece);
        }
        text
    })
}

pub fn samples(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}
