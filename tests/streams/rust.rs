//! The Rust API.

use metart::{ErrorKind, Object, Ref};
use metart_tests::{Scratch, library};
use ustream::{Io, Leaf, Reader, Writer};

fn tree(words: &[&str]) -> Object {
    // SAFETY: the sample is a module, and its methods take any text.
    unsafe {
        metart::load(library("bstree")).unwrap();
        let mut tree = metart::get_class("BSTree").unwrap().create(()).unwrap();
        words.iter().for_each(|&word| drop(tree.call("insert", (word,)).unwrap()));
        tree
    }
}

#[test]
fn a_tree_is_saved_loaded_cloned_and_compared() {
    let (original, mut target) = (tree(&["Sinica", "Academia", "Taipei"]), tree(&["old"]));
    // SAFETY: the trees are sound, and so are their streams.
    unsafe {
        let bytes = ustream::dump(original.as_ref()).unwrap();
        let mut copy = ustream::load(&bytes).unwrap();
        assert_eq!(copy.call("size", ()).unwrap().get::<i32>(), Ok(3));
        let cut = ustream::load_into(&bytes[..bytes.len() - 1], target.as_mut());
        assert_eq!(cut.unwrap_err().kind(), ErrorKind::Truncated);
        assert_eq!(ustream::equal(target.as_ref(), tree(&["old"]).as_ref()), Ok(true));
        ustream::load_into(&bytes, target.as_mut()).unwrap();
        assert_eq!(
            ustream::equal(target.as_ref(), ustream::clone(original.as_ref()).unwrap().as_ref()),
            Ok(true)
        );

        let other = tree(&["Sinica", "Academy", "Taipei"]);
        let differences = ustream::diff(original.as_ref(), other.as_ref()).unwrap();
        let lines: Vec<_> = differences.iter().map(ToString::to_string).collect();
        assert_eq!(lines, ["root_.left.word: \"Academia\" -> \"Academy\""]);

        let scratch = Scratch::new();
        ustream::save_file(scratch.join("a.ust"), original.as_ref()).unwrap();
        ustream::save_file(scratch.join("b.ust"), other.as_ref()).unwrap();
        scratch.tool("ustream").args(["diff", "a.ust", "b.ust"]).exits(1).says(&lines[0]);
        let loaded = ustream::load_file(scratch.join("b.ust")).unwrap();
        assert_eq!(ustream::equal(loaded.as_ref(), other.as_ref()), Ok(true));
    }
}

#[test]
fn any_write_and_any_read_carry_many_graphs() {
    let trees = [tree(&[]), tree(&["one"]), tree(&["one", "two"])];
    let (from, to) = std::io::pipe().unwrap();
    let mut writer = Writer::compressed(Io(to));
    // SAFETY: the trees are sound, and so is their stream.
    unsafe {
        trees.iter().for_each(|tree| writer.write(tree.as_ref()).unwrap());
        writer.close().unwrap();
        let mut reader = Reader::new(from);
        for tree in &trees {
            assert_eq!(ustream::equal(tree.as_ref(), reader.read().unwrap().as_ref()), Ok(true));
        }
        assert_eq!((reader.at_end(), reader.changes()), (Ok(true), Vec::new()));
    }
}

#[test]
fn a_snapshot_has_short_paths_and_survives_wild_pointers() {
    let words: Vec<_> = (0..100).map(|number| format!("{number:03}")).collect();
    let tree = tree(&words.iter().map(String::as_str).collect::<Vec<_>>());
    // SAFETY: the tree is sound. The copy of its bytes is only probed.
    unsafe {
        let second = ["root_", "right"]
            .iter()
            .fold(tree.as_ref(), |it, name| it.field(name).unwrap().follow().unwrap());
        let entries = ustream::snapshot(&[("tree", tree.as_ref())], &[("node", second)]).unwrap();
        let value =
            |path: &str| entries.iter().find(|it| it.path == path).map(|it| it.value.to_string());
        assert_eq!(value("tree.root_.right").as_deref(), Some("&node"));
        assert_eq!(value("node.right{98}.word").as_deref(), Some("\"099\""));
        assert!(entries.iter().all(|it| it.is_public == (it.path == "tree")));

        let mut noise = vec![0xa5a5_a5a5_a5a5_a5a8_u64; tree.ty().size() / 8];
        let wild = Ref::from_raw(tree.ty(), noise.as_mut_ptr().cast());
        let entries = ustream::snapshot(&[("wild", wild)], &[]).unwrap();
        assert!(
            entries
                .iter()
                .any(|it| it.path == "wild.root_" && matches!(it.value, Leaf::Unknown(_)))
        );
    }
}
