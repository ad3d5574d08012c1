//! The adapters that ship with metagen: the files of `adapters/`, built into it.

use super::adapter::ShippedTable;
use super::tables::Config;
use crate::error::Result;
use std::path::Path;

// `generator/adapters` is a link, so that the crate's package has the files.
macro_rules! shipped {
    ($($file:literal),* $(,)?) => { &[$(($file, include_str!(concat!("../../adapters/", $file)))),*] };
}

/// The name and the text of each file in `adapters/`.
const SHIPPED: &[(&str, &str)] = shipped![
    "abseil.toml",
    "boost.toml",
    "eigen.toml",
    "gmp.toml",
    "jsoncpp.toml",
    "nlohmann-json.toml",
    "opencascade.toml",
    "opencv.toml",
    "protobuf.toml",
    "pugixml.toml",
    "qt.toml",
    "tinyxml2.toml",
];

pub fn shipped_tables() -> Result<Vec<ShippedTable>> {
    let mut tables = Vec::new();
    for &(file, text) in SHIPPED {
        for (pattern, class) in
            Config::parse(&Path::new("adapters").join(file), text, true)?.classes
        {
            tables.push(ShippedTable { file, pattern, table: class.adapter });
        }
    }
    Ok(tables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_built_in_and_has_only_keys_that_fit() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../adapters");
        let files = std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name());
        let mut files: Vec<_> = files.map(|it| it.into_string().unwrap()).collect();
        files.retain(|it: &String| it.ends_with(".toml"));
        files.sort();
        assert_eq!(files, SHIPPED.iter().map(|it| it.0).collect::<Vec<_>>());
        shipped_tables().unwrap().iter().for_each(|it| it.table.check_keys().unwrap());
    }
}
