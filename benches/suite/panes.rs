//! Panes and pop-ups, from the key that opens them until they show their content, on large inputs.

use anyhow::Result;

use crate::harness::{Scene, ScriptedModel};
use crate::screen::terminal::Terminal;
use crate::screen::{SETTLE, SIZE, key_to_frame};
use crate::{large, median, ms, row, timed};

pub fn run() -> Result<()> {
    let scene = Scene::new([]);
    large::store(&scene)?;
    let picker = time(&scene, "The thread picker, 5,000 threads", "\x14", "About 00001387");
    key_to_frame("in it", &picker, &[("1", 3), ("\x7f", 3)].repeat(10));
    time(&scene, "Finding the first of 10,000 messages", "\x06Step 1 reads", "Step 1 reads each");
    let audit = time(&scene, "The Audit pane, a million lines", "\x1b5", "check the chain");
    key_to_frame("in it", audit.wait_for("chain intact"), &[("k", 100), ("j", 100)]);

    let scene = Scene::new([]);
    scene.ok(&["run", "hi"]);
    large::files(&scene);
    let offers = time(&scene, "`@` among 100,000 files", "@t/0/0/", "@t/0/0/1.py");
    key_to_frame("in it", &offers, &[("\x7f", 4), ("1", 4)].repeat(10));
    row("`ingest` of them, by words", ms(timed(|| scene.ok(&["ingest", "--offline"]))));
    time(&scene, "`/knowledge` among them", "/knowledge f_99999\r", "99999.py");

    let scene = Scene::new([]);
    scene.ok(&["run", "hi"]);
    large::facts(&scene);
    scene.ok(&["memory", "import", "facts.jsonl"]);
    let text = large::sentence(7, 12);
    let keys = format!("\x1b4/{}\r", &text[21..]);
    time(&scene, "A search in the Memory pane, 100,000 facts", &keys, &text[..20]);
    Ok(())
}

/// Each time in a screen that has just been opened. Gives the last of them.
fn time(scene: &Scene, what: &str, keys: &str, sign: &str) -> Terminal {
    let mut last = None;
    let sample = || {
        last = None;
        std::fs::remove_dir_all(scene.home.join("state/input")).ok();
        let terminal = last.insert(Terminal::open(scene, &["--continue"], SIZE));
        terminal.wait_for(ScriptedModel::NAME);
        std::thread::sleep(SETTLE);
        timed(|| terminal.write(keys).wait_for(sign))
    };
    row(what, ms(median(3, sample)));
    last.expect("a sample was taken")
}
