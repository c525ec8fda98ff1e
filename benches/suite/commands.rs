//! The commands, from the start of the process to its exit, on a new store and on a very large one.

use anyhow::Result;
use assent::config::Paths;
use assent::protocol::*;
use assent::store::Store;
use assent::store::audit::AuditLog;
use jiff::Timestamp;
use serde_json::json;

use crate::harness::{Scene, call};
use crate::{median, ms, row, timed};

const LONG_THREAD: &str = "ffffffff-long";

pub fn run() -> Result<()> {
    let scene = Scene::new([]);
    time_each(&scene, "new store", &["threads list", "audit verify", "tools", "config show", "db info"]);
    time_cold_run(&scene, "new store");

    let scene = Scene::new([]);
    fill(&scene)?;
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
    Ok(())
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

fn fill(scene: &Scene) -> Result<()> {
    let paths = Paths::under(&scene.home);
    let store = Store::open(&paths.store())?;
    for n in 0..5000 {
        add_thread(&store, scene, &format!("{n:08x}-short"), 5)?;
    }
    add_thread(&store, scene, LONG_THREAD, 5000)?;
    let audit = AuditLog::open(&store, paths.data.join("audit"), None)?;
    let line = AuditLine {
        tool_name: "fs_read_file".into(),
        parameters: json!({"path": "src/cart.rs"}),
        ..Default::default()
    };
    for _ in 0..1000 {
        audit.append(&mut vec![line.clone(); 1000])?;
    }
    store.sync()
}

fn add_thread(store: &Store, scene: &Scene, id: &str, turns: u32) -> Result<()> {
    let time = Timestamp::now();
    let events = (1..=turns).flat_map(|turn| {
        let prompt = format!("What does step {turn} do?");
        let reply = Reply { text: format!("Step {turn} reads each line. ").repeat(12), ..Reply::default() };
        let opening = Event::TurnStarted { prompt, attendance: Attendance::Screen };
        [opening, Event::Replied(reply), Event::TurnEnded { ending: Ending::Done }].map(|event| (turn, event))
    });
    let entries: Vec<_> = events.zip(1..).map(|((turn, event), seq)| Entry { seq, turn, time, event }).collect();
    let (title, workspace, state) = ("What does step 1 do?".into(), scene.project.clone(), ThreadState::Idle);
    let info = ThreadInfo {
        id: id.into(),
        title,
        workspace,
        created: time,
        updated: time,
        turns,
        calls: 0,
        state,
        choice: Default::default(),
    };
    store.journal.append(&info, &entries)
}
