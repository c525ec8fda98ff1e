//! Undo, redo and blame.

use serde_json::json;

use crate::harness::*;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

fn edit(old: &str, new: &str) -> [Scripted; 2] {
    [call("fs_edit_file", json!({"path": "poem", "old": old, "new": new})), say("Edited.")]
}

fn after_an_edit() -> Scene {
    let scene = Scene::new(edit("two", "TWO"));
    scene.write("poem", POEM);
    scene.ok(&["run", "-y", "shout the second line"]);
    scene
}

#[test]
fn it_shows_the_reverse_diff_asks_and_can_be_redone() {
    let scene = after_an_edit();
    scene.ok(&["run", "a question in a newer thread"]);
    scene.assent(&["undo"]).expect(1).says("-TWO\n+two").says("-y");
    assert!(scene.read("poem").contains("TWO"));
    for _ in 0..2 {
        scene.ok(&["undo", "-y"]);
        assert_eq!(scene.read("poem"), POEM);
        scene.assent(&["undo", "-y"]).expect(1).says("nothing to undo");
        scene.ok(&["undo", "--redo", "-y"]);
        assert!(scene.read("poem").contains("TWO"));
    }
    assert_eq!(scene.json(&["audit", "show", "--tool", "undo"]).as_array().unwrap().len(), 4);
}

#[test]
fn it_walks_back_a_turn_at_a_time() {
    let scene = after_an_edit();
    scene.model.then(edit("six", "SIX"));
    scene.ok(&["run", "-y", "--continue", "and the sixth"]);
    scene.ok(&["undo", "-y"]);
    assert_eq!(scene.read("poem"), POEM.replace("two", "TWO"));
    scene.ok(&["undo", "-y"]);
    assert_eq!(scene.read("poem"), POEM);
}

#[test]
fn the_users_later_edit_stays_and_an_overlap_is_shown() {
    let scene = after_an_edit();
    scene.write("poem", POEM.replace("two", "TWO, mine"));
    scene.assent(&["undo", "-y"]).expect(1).says("overlaps").says("+two");
    assert_eq!(scene.read("poem"), POEM.replace("two", "TWO, mine"));

    scene.write("poem", POEM.replace("two", "TWO").replace("seven", "mine"));
    scene.ok(&["undo", "-y"]);
    assert_eq!(scene.read("poem"), POEM.replace("seven", "mine"));
}

#[test]
fn blame_names_the_prompt_model_and_approval_of_a_line_that_has_moved() {
    let scene = after_an_edit();
    scene.write("poem", format!("title\n{}", scene.read("poem")));
    scene.assent(&["audit", "blame", "poem:3"]).says("shout the second line").says(ScriptedModel::NAME).says("-y");
    assert_eq!(scene.json(&["audit", "blame", "poem:2"]), json!([]));
    assert_eq!(scene.json(&["audit", "blame", "poem"]).as_array().unwrap().len(), 1);
}

#[test]
fn it_covers_what_a_command_changed_and_names_what_it_cannot() {
    use std::os::unix::fs::PermissionsExt;
    let command =
        "sed -i s/two/2/ poem; rm tool; mkdir new; echo hi > new/file; echo more >> build/log; : > .gitignore";
    let scene = Scene::new([call("shell_run", json!({"command": command}))]);
    for (path, text) in [
        ("poem", POEM),
        ("tool", "#!/bin/sh\n"),
        (".gitignore", "build\nnotes\n"),
        ("build/log", ""),
        ("notes", "mine"),
    ] {
        scene.write(path, text);
    }
    std::fs::set_permissions(scene.project.join("tool"), std::fs::Permissions::from_mode(0o755)).unwrap();
    scene.assent(&["run", "-y", "tidy"]).expect(0).says("Undo cannot cover build");
    scene.assent(&["audit", "blame", "poem:2"]).says("shell_run");

    scene.ok(&["undo", "-y"]);
    assert_eq!([scene.read("poem"), scene.read(".gitignore"), scene.read("notes")], [POEM, "build\nnotes\n", "mine"]);
    assert_eq!(scene.project.join("tool").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert!(!scene.project.join("new/file").exists());
}

#[test]
fn what_the_user_wrote_between_two_commands_is_not_the_second_ones() {
    let scene = Scene::new([]);
    let elsewhere = scene.project.with_file_name("linked");
    ["a/in place", "b/linked", "c/moved/file"].iter().for_each(|path| scene.write(path, "old\n"));
    std::fs::hard_link(scene.project.join("b/linked"), &elsewhere).unwrap();
    let run = |command: &str| {
        // A folder that has only just changed is listed again, watched or not.
        std::thread::sleep(std::time::Duration::from_millis(50));
        scene.model.then([call("shell_run", json!({"command": command})), say("Ran.")]);
        scene.ok(&["run", "-y", "go"]);
    };
    run(":");
    std::fs::rename(scene.project.join("c/moved"), scene.project.join("c/aside")).unwrap();
    ["a/in place".as_ref(), elsewhere.as_path(), "c/moved/file".as_ref()]
        .iter()
        .for_each(|it| scene.write(it, "mine\n"));
    run("for file in a/* b/* c/moved/*; do echo theirs >> \"$file\"; done");
    scene.ok(&["undo", "-y"]);
    assert_eq!(["a/in place", "b/linked", "c/moved/file"].map(|path| scene.read(path)), ["mine\n"; 3]);
}

#[test]
fn more_files_come_back_than_the_server_may_open_at_once() {
    let scene = Scene::new([call("shell_run", json!({"command": "rm -r many"}))]);
    let name = |number| format!("many/{}/{number}", number % 100);
    (0..300).for_each(|number| scene.write(name(number), number.to_string()));
    scene.ok(&["run", "-y", "remove them"]);
    assert!(!scene.project.join("many").exists());
    scene.ok(&["server", "stop"]);

    scene.limited("ulimit -n 64", &["undo", "-y"]).expect(0);
    (0..300).for_each(|number| assert_eq!(scene.read(name(number)), number.to_string()));
}

#[test]
fn caches_go_unmentioned_but_what_else_is_ignored_does_not() {
    let command = "mkdir target __pycache__ data; touch target/CACHEDIR.TAG __pycache__/a.pyc data/a.csv";
    let scene = Scene::new([call("shell_run", json!({ "command": command }))]);
    scene.write(".gitignore", "target\n__pycache__\ndata\n");
    scene.assent(&["run", "-y", "build"]).expect(0).says("Undo cannot cover data (");
}
