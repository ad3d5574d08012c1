//! Parses a document, queries it, edits it, and writes it through a subclass.

include!(concat!(env!("OUT_DIR"), "/pugixml.rs"));

use metart::Result;
use metart::typed::ThisMut;
use pugi::*;
use std::cell::RefCell;

#[derive(Default)]
struct Collector(RefCell<Vec<u8>>);

impl xml_writerImpl for Collector {
    fn write(&self, _: ThisMut<xml_writer>, data: &[u8]) -> Result<()> {
        self.0.borrow_mut().extend(data);
        Ok(())
    }
}

fn main() -> Result<()> {
    let mut document = xml_document::new()?;
    assert_eq!(document.load_string("<shelf")?.status, status_bad_start_element);
    assert!(document.load_string("<shelf><book pages='320'>Emma</book></shelf>")?.to_bool()?);

    let mut book = document.child("shelf")?.append_child_str("book")?;
    book.append_attribute("pages")?.set_value_i32(95)?;
    book.text()?.set_str("Candide")?;

    let mut pages = 0;
    for book in document.child("shelf")?.children_str(c"book")? {
        pages += book.attribute("pages")?.as_int()?;
    }
    assert_eq!(pages, 415);
    let short = document.select_nodes_str("//book[@pages < 100]")?;
    let titles: Result<Vec<_>> = short.iter().map(|it| it.node()?.child_value()).collect();
    assert_eq!(titles?, [Some(c"Candide")]);
    let error = document.select_nodes_str("//[").unwrap_err();
    assert_eq!(error.exception().unwrap().type_name, "pugi::xpath_exception");

    let mut writer = xml_writer::subclass(Collector::default())?;
    document.save_xml_writer_with_flags(&mut writer, "", format_raw | format_no_declaration)?;
    println!("{}", String::from_utf8_lossy(&writer.state::<Collector>().unwrap().0.borrow()));
    Ok(())
}
