//! The commands, from the start of the process to its exit, on a new store and on a very large one.

use anyhow::Result;

use serde_json::json;

use crate::harness::{Scene, call};
use crate::large::{self, LONG_THREAD};
use crate::{median, ms, row, timed};

pub fn run() -> Result<()> {
    let scene = Scene::new([]);
    time_each(&scene, "new store", &["threads list", "audit verify", "tools", "config show", "db info"]);
    time_cold_run(&scene, "new store");

    let scene = Scene::new([]);
    large::store(&scene)?;
    let large = "5,000 threads, a million audit lines";
    time_each(&scene, large, &["threads list", "audit show", "audit show --tool absent", "audit verify", "db info"]);
    time_cold_run(&scene, large);
    let (show, go_on) = (format!("threads show {LONG_THREAD}"), format!("run --thread {LONG_THREAD} hi"));
    time_each(&scene, "10,000 messages", &[&show, &go_on]);

    let scene = Scene::new([]);
    scene.write("large.log", "a line of a large log\n".repeat(50_000_000 / 22));
    scene.model.then([call("fs_read_file", json!({"path": "large.log"}))]);
    scene.ok(&["db", "init"]);
    row("`run` that reads a 50 MB file", ms(timed(|| scene.ok(&["run", "read it"]))));
    memory();
    Ok(())
}

/// With no embedding model, so by words alone.
fn memory() {
    let scene = Scene::new([]);
    let each = ["memory list", "memory search preferences", "memory export", "run hi"];
    scene.ok(&["memory", "add", "I keep bees"]);
    time_each(&scene, "one fact", &each);
    large::facts(&scene);
    row("`memory import` of 100,000 facts", ms(timed(|| scene.ok(&["memory", "import", "facts.jsonl"]))));
    time_each(&scene, "100,000 facts", &each);
    time_cold_run(&scene, "100,000 facts");
    let mut numbers = 1..;
    let mut next = || numbers.next().unwrap_or(0);
    let add = |text: String| timed(|| scene.ok(&["memory", "add", &text]));
    row("`memory add`, 100,000 facts", ms(median(5, || add(large::sentence(next() << 20, 12)))));
    let forget = |id: String| timed(|| scene.ok(&["memory", "forget", "--force", &id]));
    row("`memory forget`, 100,000 facts", ms(median(5, || forget(format!("fact-{}", next())))));
    row("The next `memory search`", ms(timed(|| scene.ok(&["memory", "search", "bees"]))));
}

fn time_each(scene: &Scene, store: &str, commands: &[&str]) {
    scene.ok(&["db", "init"]);
    for command in commands {
        let arguments: Vec<_> = command.split(' ').collect();
        let name = command.replace(LONG_THREAD, "ID");
        row(&format!("`{name}`, {store}"), ms(median(5, || timed(|| scene.ok(&arguments)))));
    }
}

fn time_cold_run(scene: &Scene, store: &str) {
    let sample = || {
        scene.ok(&["server", "stop"]);
        timed(|| scene.ok(&["run", "hi"]))
    };
    row(&format!("`run` against an instant model, server start included, {store}"), ms(median(9, sample)));
}
