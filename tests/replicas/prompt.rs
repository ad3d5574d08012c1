//! RunClass's statements on a replica.

use crate::{DEPOT, PERMIT, load_depot};
use metart::Result;
use metart_remote::replica;
use metart_tests::Scratch;

const CHANGES: &str = r#"
depot.note("pear"); depot.total = 4; depot.total += 1; depot.door += Spot(1, 2)
tea = depot.stack("tea", 2); depot.stack("rice", 0); tea->fill(1); (*tea).weight++
Crate* p = depot.top->next; p->spot.x = 7; int& w = p->weight; w = w + 1
depot.spots.push_back({1, 1}); nth(depot.spots, 0).move(1); depot.spots[0].y = 9
depot.places["gate"] = {3, 4}; (&depot.door)->move(1); restock(depot, 10)
s = Strap(); s.first = tea; depot.tie(s); depot.drain(&amount, &texts); assert amount == 15
reset
depot.add(1)
"#;

const CHECKS: &str = r#"
assert d.size() == 1 && d.total == 1 && d.door.x == 2 && d.door.y == 2
assert d.straps[0].first == d.find("tea") && d.find("tea")->weight == 5 && d.find("tea")->spot.x == 7
assert d.spots[0].x == 2 && d.spots[0].y == 9 && d.places["gate"].y == 4
"#;

#[test]
fn every_change_goes_through_the_log() -> Result<()> {
    let ((_turn, class), scratch) = (load_depot(), Scratch::awkward());
    let depot = replica::open(PERMIT, scratch.join("depot.db"), class, ())?;
    let run = |address, statements| {
        scratch.tool("runclass").arg(&*DEPOT).args(["--replica", address]).stdin(statements)
    };
    run("depot.db", CHANGES).succeeds();
    run("d=depot.db", CHECKS).succeeds();
    run("depot.db", "depot.add(1)\nrebuild").fails().says("a second time");
    run("depot.db", "depot.crash()").fails().says("SIGSEGV");
    run("none.db", "").fails().says("there is no replica at none.db");
    assert_eq!(depot.call("sum", ())?.get::<i32>()?, 2);
    Ok(())
}
