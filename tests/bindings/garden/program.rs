//! Uses each kind of binding. Each `#[test]` is one, and `main.rs` runs them under a sanitizer.

#![deny(warnings)]

mod bindings {
    include!(concat!(env!("OUT_DIR"), "/garden.rs"));
}

use bindings::garden::{self as lib, *};
use bindings::{GARDEN_VERSION, std_};
use metart::typed::{CppType, This, ThisMut};
use metart::{Borrowing, Error, ErrorKind, Owned};
use std::cell::{Cell, RefCell};
use std::option::Option::{self, None, Some};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

type Result<T = ()> = metart::Result<T>;

fn at(x: f32, y: f32) -> Place {
    Place { x, y }
}

fn days_of<T>(outcome: Result<T>) -> i32 {
    let error = outcome.err().expect("it throws");
    assert_eq!(error.exception().unwrap().what.as_deref(), Some("it has wilted"));
    Wilted::from_view(error.thrown().unwrap()).unwrap().days()
}

#[test]
fn structs_cross_by_value_in_each_way() -> Result {
    let mixed = heavier(Mixed { count: 1, weight: 1.5 })?;
    assert_eq!((mixed.count, mixed.weight), (2, 3.0));
    assert_eq!(doubled(&square(2.0))?.corner, [4.0, 0.0, 0.0, 4.0]);
    let pair = swapped(Pair { first: 3, second: 4 })?;
    assert_eq!((pair.first, pair.second), (4, 3));
    assert_eq!(same(Hidden::default())?.sum()?, 321.0);
    let (mut packed, mut aligned) = (Packed::default(), Aligned::default());
    (packed.tag, aligned.number) = (1, 300);
    packed.set_number(20);
    assert_eq!(
        (unpacked(packed, aligned)?, size_of::<Packed>(), align_of::<Aligned>()),
        (321, 5, 32)
    );
    assert_eq!(many(1, -1, -1, 1, true, 1, 1, 0.5, 2.0)?, 40.0);
    assert_eq!(f64::from(halved(3.0.into())?), 1.5);
    assert_eq!(reversed([1, 2, 3])?, [3, 2, 1]);
    Ok(())
}

#[test]
fn bit_fields_and_unions_have_methods() -> Result {
    let mut flags = flags()?;
    assert_eq!((flags.ripe(), flags.depth(), flags.soil()), (1, -3, Soil::sand));
    // SAFETY: `flags` has set that member.
    assert_eq!((flags.width, flags.breadth(), unsafe { flags.is_wet() }), (2.5, 2.5, true));
    flags.set_depth(-16);
    assert_eq!(depth_of(&flags)?, 84);
    Ok(())
}

#[test]
fn a_field_in_the_padding_of_a_base_survives() -> Result {
    let mut bed = Bed::default();
    bed.dig();
    let plot: &Plot = &bed;
    assert!(plot.is_dug);
    clear(&mut bed)?;
    assert_eq!((bed.is_dug, bed.rows), (false, 7));
    Ok(())
}

#[test]
fn enums_constants_and_awkward_names() {
    assert_eq!(format!("{:?} {:?} {:?}", sun, Soil::type_, Soil(9)), "sun type Soil(9)");
    assert_eq!((sun | Light(1), Plant::bloom.0), (Light(5), 1));
    assert_eq!((GARDEN_VERSION, growth, Plant::tallest), ("1.2", -1.5, 100));
    // SAFETY: nothing writes it.
    assert_eq!((unsafe { *seasons() }, Plant::family().to_str()), (4, Ok("green")));
    let (option, result) = (lib::Option { some: 1, match_: 2, self_: 3 }, lib::Result::default());
    assert_eq!((loop_(option.some, option.match_), result.type_(), result.Type()), (3, 1, 2));
}

#[test]
fn an_exception_is_an_error_on_each_path() {
    assert_eq!(days_of(checked(-5)), -5);
    assert_eq!(days_of(checked_height(-6.0)), -6);
    assert_eq!(days_of(checked_large(-7)), -7);
    assert_eq!(days_of(checked_name(-8)), -8);
    assert_eq!(days_of(Plant::new_string_with_height("fern", -9)), -9);
    assert_eq!((checked_height(1.5), checked_name(20).map(|it| it.len())), (Ok(2.5), Ok(20)));
}

#[test]
fn only_what_is_seen_not_to_throw_has_no_result() {
    assert_eq!((quiet(1), calls_quiet(1), with_default_with_days(5)), (2, 4, 5));
    let hidden = [
        calls_checked(-4),
        with_default(),
        uses_default(),
        makes_touchy(),
        lists_touchy(),
        converts_in_list(),
    ];
    assert_eq!(hidden.map(days_of), [-4, -1, -1, -2, -2, -3]);
    assert_eq!(days_of(Touchy::new()), -2);
}

#[test]
fn an_object_stays_in_place_and_is_destroyed_once() -> Result {
    let plants = vec![Plant::new()?, Plant::new_string("fern")?];
    let copy = plants[1].clone();
    assert!(plants.iter().all(|it| it.is_in_place()) && copy.is_in_place());
    assert_eq!((living()?, height_of(&copy)?, living()?), (3, 3, 3));
    drop((plants, copy));
    assert_eq!(living()?, 0);
    Ok(())
}

#[test]
fn overloads_and_defaults_are_named_by_their_parameters() -> Result {
    let mut plant = Plant::new_string_with_height("fern", 0)?;
    plant.grow()?;
    plant.grow_i32(10)?;
    plant.grow_f64(10.0)?;
    plant.grow_str(c"ab")?;
    plant.place_mut().x = 8.0;
    assert_eq!((plant.height(), *plant.place()), (113, at(8.0, 2.0)));
    assert_eq!([joined(&["a", "b"])?, joined_with_glue(&["a", "b"], "-")?], ["a, b", "a-b"]);
    assert_eq!(
        [
            scaled(&[1.0])?,
            scaled_with_factor(&[1.0], 3.0)?,
            scaled_with_is_negated(&[], 1.0, true)?
        ],
        [&[2.0][..], &[3.0], &[]]
    );
    assert_eq!((SeedPot { content: 4 }.get()?, twice_int(2)?, twice_double(0.25)?), (4, 4, 0.5));
    // SAFETY: it has no precondition.
    assert_eq!(unsafe { plant.secret() }, 42);
    Ok(())
}

#[test]
fn operators_are_traits() -> Result {
    let mut place = -(2.0 * (at(1.0, 2.0) + at(3.0, 4.0)));
    place *= 0.5;
    assert_eq!((place.to_string(), place < at(0.0, 0.0)), ("-4/-6".to_owned(), true));
    assert!(format!("{place:?}").contains("x = -4"), "{place:?}");
    let (left, mut right) = (Plant::new_string("a")?, Plant::new_string("b")?);
    right += 2;
    assert_eq!((right.height(), left != right), (5, true));
    assert_eq!((&left + &right).name(), "ab");
    Ok(())
}

#[test]
fn bases_convert_upward_and_with_a_check_downward() -> Result {
    let mut tomato = Tomato::new()?;
    tomato.set_price(6);
    let (plant, food): (&Plant, &Edible) = (&tomato, tomato.as_ref());
    assert_eq!((plant.kind()?.as_str(), food.calories()?, food.price()), ("fruit", 21, 6));
    assert_eq!(calories_of(&tomato)?, 21);
    assert!(food.downcast_ref::<Tomato>().is_some_and(|it| std::ptr::eq(it, &*tomato)));
    assert!(Plant::new()?.downcast_ref::<Tomato>().is_none());
    let plant: Owned<Plant> = Owned::upcast(tomato);
    assert_eq!(Owned::downcast::<Tomato>(plant).unwrap().price(), 6);
    let bramble = Bramble::new();
    assert_eq!((bramble.length(), bramble.width(), bramble.count()), (1, 2, 9));
    Ok(())
}

#[test]
fn ownership_crosses_both_ways() -> Result {
    let mut garden = Garden::new()?;
    garden.plant(Tomato::new()?)?;
    garden.adopt(Plant::new_string("fern")?)?;
    garden.copy(&*Plant::new()?)?;
    garden.find_mut("fern")?.unwrap().grow()?;
    garden[0].grow_i32(2)?;
    assert_eq!(Vec::from_iter(garden.iter().map(Plant::height)), [5, 4, 3]);
    assert!(
        garden.find("rose")?.is_none()
            && catch_unwind(AssertUnwindSafe(|| garden[3].height())).is_err()
    );
    let (picked, bred) = (garden.pick()?.unwrap(), garden.breed()?.unwrap());
    assert_eq!(
        (picked.label(), bred.view()?, garden.first_name()?.size()),
        (Some(c"weed"), "tomato", 6)
    );
    let tomato = shared()?;
    let plant = std_::shared_ptr_Plant::from_pointer(&*tomato)?;
    assert_eq!((owners(&plant)?, plant.get().unwrap().kind()?.as_str()), (3, "fruit"));
    assert_eq!(owners(&*std_::shared_ptr_Plant::new(Tomato::new()?)?)?, 2);
    let place = at(7.0, 0.0);
    let stake: Borrowing<Stake> = Stake::new(&place);
    assert_eq!(stake.x(), 7.0);
    Ok(())
}

#[test]
fn a_result_is_used_while_its_source_lives() -> Result {
    let (border, packet, mut plant) = (Border::new(), Packet::new()?, Plant::new()?);
    assert_eq!((border.peg().x(), border.pegs()?.get(0).unwrap().x(), border.gauge()?.call()?), (3.0, 3.0, 3.0));
    assert!(border.pegs()?.get(1).is_none());
    assert_eq!(border.name_or_with_other("other")?, "other");
    assert_eq!(*place_of(&packet)?, at(5.0, 6.0));
    assert_eq!(passed_on(&mut plant).name(), "weed");
    Ok(())
}

#[test]
fn characters_may_come_with_a_length() -> Result {
    let (text, mut size) = (std_::string::from_rust("ab")?, 0);
    let reader = Reader::new(&text);
    // SAFETY: it writes one number.
    assert_eq!((unsafe { reader.peek(&raw mut size) }, size), (reader.rest_ptr(), 1));
    assert_eq!(reader.rest(), Some(c"ab"));
    Ok(())
}

#[test]
fn an_element_that_lies_in_its_iterator_is_copied() -> Result {
    assert_eq!(Vec::from_iter(Packets::new()?.iter_mut()).len(), 2);
    Ok(())
}

#[test]
fn instances_that_would_share_a_name_keep_their_scopes() {
    let hut = Hut::new();
    let key: &std_::shared_ptr_garden_Hut_Key = hut.key();
    assert!(key.get().is_none());
}

#[test]
fn texts_convert() -> Result {
    let long = "a text that is too long to lie in a string object, or in the buffer on the stack. "
        .repeat(3);
    assert_eq!(
        [c_length()?, c_length_with_text(None)?, c_length_with_text(Some(&long))?],
        [99, 99, long.len()]
    );
    assert_eq!(c_length_with_text(Some("a\0b")).map_err(|it| it.kind()), Err(ErrorKind::Range));
    assert_eq!((or_else(false, &long)?, longer("a", &long)?), (Some(long.clone()), long.clone()));
    assert_eq!(
        (binary().map_err(|it| it.kind()), binary_bytes()?),
        (Err(ErrorKind::Range), b"\xff\0a".to_vec())
    );
    assert_eq!((widened("caf")?.as_str(), zeros(b"\0a\0")?), ("café", 2));
    assert_eq!([tail(1, 0, 0, 0, 1, "plum")?, head("plum", 1)?, head("", 0)?], ["um", "lu", ""]);
    assert_eq!(head("plum", 9).unwrap_err().exception().unwrap().type_name, "std::out_of_range");
    assert_eq!([length_of("abc")?, length_of(b"a\0")?, length_of(&long)?], [3, 2, long.len()]);
    Ok(())
}

#[test]
fn containers_convert() -> Result {
    let groups = grouped(&[("ab", at(1.0, 0.0)), ("ac", at(2.0, 0.0))])?;
    assert_eq!(groups, [("a".to_owned(), vec![at(1.0, 0.0), at(2.0, 0.0)])]);
    assert_eq!(
        [parsed("7", None)?, parsed("", Some(1))?, parsed("", None)?],
        [Some(7), Some(1), None]
    );
    assert_eq!(mirrored(&[at(1.0, 2.0), at(3.0, 4.0)])?, [at(3.0, 4.0), at(1.0, 2.0)]);
    assert_eq!((mirrored(&[])?, taken(&[1, 2])?, taken(&[])?), (vec![], 2, 0));
    assert_eq!(numbered((1, "a"))?, (2, "a!".to_owned()));
    let mut plant = Plant::new()?;
    assert!(cuttings(&plant, 2)?.iter().all(|it| it.is_in_place() && *it == plant));
    assert_eq!((either(false)?.get_0(), either(true)?.index()), (Some(&7), Some(1)));
    // SAFETY: `count` is the length.
    assert_eq!(unsafe { sum(&[1, 2, 3]) }?, 6);
    let (mut text, mut count) = (std_::string::from_rust("un")?, 4);
    plant.rings_mut().push(1)?;
    fill(plant.rings_mut(), &mut text, &mut count)?;
    assert_eq!((plant.rings().as_slice(), text.to_str(), count), (&[1, 5][..], Ok("unfilled"), 5));
    Ok(())
}

#[test]
fn ranges_are_iterators() -> Result {
    let mut row = Row::new()?;
    for height in &mut row {
        *height *= 2;
    }
    assert_eq!(Vec::from_iter(&row), [&2, &4, &6]);
    assert_eq!(Vec::from_iter(&Days { count: 3 }), [0, 1, 2]);
    Ok(())
}

#[test]
fn a_typed_object_is_saved_and_viewed_by_name() -> Result {
    let tomato: Owned<Plant> = Owned::upcast(Tomato::new()?);
    assert_eq!(tomato.as_view().get::<String>("name_")?, "tomato");
    // SAFETY: the stream is the one written here.
    let loaded = unsafe { ustream::load(&ustream::dump(tomato.as_view())?) }?;
    let loaded = Owned::<Edible>::try_from(loaded)?;
    assert_eq!(loaded.calories()?, 21);
    assert_eq!(metart::Object::from(loaded).klass()?.name(), "garden::Tomato");
    assert_eq!(at(1.0, 2.0).as_view().value::<Place>()?, at(1.0, 2.0));
    Ok(())
}

#[derive(Default)]
struct Notes {
    seen: RefCell<Vec<String>>,
    failure: Cell<Option<fn() -> Error>>,
    _alive: Rc<()>,
}

impl VisitorImpl for Notes {
    fn visit(&self, mut this: ThisMut<Visitor>, plant: &Plant, place: Place) -> Result<bool> {
        this.set_limit(20);
        self.seen.borrow_mut().push(format!("{} at {place}", plant.name()));
        self.failure.get().map_or(Ok(true), |fail| Err(fail()))
    }

    fn title(&self, this: This<Visitor>, _: &std_::string) -> Result<String> {
        Ok(this.call_base::<String>()?.to_uppercase())
    }

    fn write(&self, this: ThisMut<Visitor>, data: &[u8]) -> Result {
        self.seen.borrow_mut().push(data.escape_ascii().to_string());
        this.inherited()
    }

    fn make(&self, _: ThisMut<Visitor>) -> Result<Owned<Plant>> {
        Tomato::new().map(Owned::upcast)
    }

    fn toll(&self, _: This<Visitor>) -> Result<i32> {
        Ok(100)
    }
}

#[test]
fn a_trait_overrides_virtual_methods() -> Result {
    let (mut garden, alive) = (Garden::new()?, Rc::new(()));
    garden.plant(Plant::new()?)?;
    let mut visitor = Visitor::subclass(Notes { _alive: alive.clone(), ..Notes::default() })?;
    for _ in 0..2 {
        assert_eq!(tour(&garden, &mut visitor)?, "THE VISITOR 121 fruit");
    }
    let notes = visitor.state::<Notes>().unwrap();
    assert_eq!(notes.seen.borrow()[..2], ["weed at 1/2", "a\\x00b"]);
    notes.failure.set(Some(|| Error::new(ErrorKind::Range, "too tall")));
    assert_eq!(tour(&garden, &mut visitor).unwrap_err().message(), "too tall");
    visitor.state::<Notes>().unwrap().failure.set(Some(|| std::panic::panic_any(7)));
    let panic = catch_unwind(AssertUnwindSafe(|| tour(&garden, &mut visitor))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&7));
    drop(visitor);
    assert_eq!(Rc::strong_count(&alive), 1);
    Ok(())
}

#[test]
fn another_thread_gets_only_a_state_that_is_shared() -> Result {
    struct Generous;
    impl VisitorImpl for Generous {
        fn visit(&self, _: ThisMut<Visitor>, _: &Plant, _: Place) -> Result<bool> {
            Ok(true)
        }

        fn bonus(&self, this: ThisMut<Visitor>, number: i32) -> Result<i32> {
            Ok(number * this.limit())
        }
    }
    let mut visitor = Visitor::subclass_with_limit(Generous, 50)?;
    // SAFETY: it keeps nothing.
    let bonus = |visitor: &mut Visitor| unsafe { bonus_on_thread(visitor) };
    assert_eq!(bonus(&mut visitor)?, -1);
    assert!(visitor.share_state::<Generous>().is_some() && visitor.state::<Notes>().is_none());
    assert_eq!(bonus(&mut visitor)?, 50);
    Ok(())
}

#[test]
fn closures_are_callbacks() -> Result {
    assert_eq!(
        (applied(|number, text| number * text.len() as i32)?, integral(|x| x * x)?),
        (5, 5.0)
    );
    let mut seen = Vec::new();
    integral_scoped(|x| (seen.push(x), x).1)?;
    assert_eq!(seen, [1.0, 2.0]);
    let add = adder(2)?;
    assert_eq!((add.call(3)?, days_of(add.call(-1))), (5, -1));

    let (mut alarm, heard) = (Alarm::new(), Arc::new(AtomicI32::new(0)));
    let counter = heard.clone();
    alarm.set(move |place| counter.store(place.y as i32, Relaxed))?;
    alarm.ring()?;
    assert_eq!(heard.load(Relaxed), 4);
    alarm.set_scoped(|place| seen.push(place.x.into()))?;
    assert!(alarm.ring().unwrap_err().message().contains("beyond its call"));
    assert_eq!(Arc::strong_count(&heard), 1);
    alarm.handler_mut().assign(|_| panic!("loud"))?;
    assert!(catch_unwind(AssertUnwindSafe(|| alarm.ring())).is_err());
    Ok(())
}
