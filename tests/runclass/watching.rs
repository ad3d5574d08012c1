//! A log is the same whether its objects were watched for changes, or listed whole each time.

use metart_tests::{Scratch, module};

/// A random statement. Few of them force a full snapshot.
fn statement(dice: &mut fastrand::Rng) -> &'static str {
    match dice.u32(..60) {
        0 => "maze.exit = &maze.hall",
        1 => "maze.entrance.stranger = &maze",
        2..10 => "maze.exit = nullptr; maze.entrance.stranger = nullptr",
        10 | 11 => "room = maze.entrance",
        12 | 13 => "maze.exit = room; room.sign.x += 1",
        14 => "room = maze.any(); maze.exit = room",
        15 => "room.sign.x = 0; maze.entrance",
        16 => "note = std::string(\"a\"); maze.entrance.sign.text = note",
        17..25 => "for (int i = 0; i < 5; i++) maze.change()",
        _ => "maze.change()",
    }
}

#[test]
fn watching_changes_no_fact() {
    let maze = module("maze", ["tests/runclass/maze/maze.h"]);
    for seed in 1..=3 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let statements: Vec<_> = (0..120).map(|_| statement(&mut dice)).collect();
        let [watched, whole] = ["Maze", "Unwatched"].map(|class| {
            let scratch = Scratch::new();
            let script =
                format!("maze = {class}({seed}); room = maze.entrance\n{}", statements.join("\n"));
            scratch.tool("runclass").arg(&maze).args(["--record", "log"]).stdin(script).succeeds();
            let log = scratch.read("log").replace("Unwatched", "Maze");
            let facts = |step: &str| {
                let mut lines: Vec<_> = step
                    .lines()
                    .filter(|it| !it.contains(".unwatched"))
                    .map(str::to_owned)
                    .collect();
                lines.sort();
                lines
            };
            log.split("\n\n").map(facts).collect::<Vec<_>>()
        });
        assert_eq!(watched.len(), statements.len() + 3);
        watched.iter().zip(&whole).for_each(|(a, b)| assert_eq!(a, b, "with seed {seed}"));
    }
}
