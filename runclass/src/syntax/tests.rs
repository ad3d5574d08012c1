use super::*;

fn list(items: &[Expr]) -> String {
    items.iter().map(without_values).collect::<Vec<_>>().join(", ")
}

fn type_outline(ty: &TypeName) -> String {
    let constness = if ty.is_const { "const " } else { "" };
    let reference = if ty.is_reference { "&" } else { "" };
    format!("{constness}{}{}{reference}", ty.name.text, "*".repeat(ty.pointers))
}

fn without_values(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Literal(Literal::Text(text)) => quote(text),
        ExprKind::Literal(Literal::Integer(value, None)) => value.to_string(),
        ExprKind::Literal(other) => format!("{other:?}"),
        ExprKind::Name(name) => name.text.clone(),
        ExprKind::Lambda(it) => {
            let params: Vec<_> = it.params.iter().map(|it| it.text.as_str()).collect();
            let result = it.result.as_ref().map(without_values).unwrap_or_default();
            format!("lambda[{}; {}; {result}]", params.join(", "), it.body.len())
        }
        ExprKind::List(items) => format!("{{{}}}", list(items)),
        ExprKind::Member(object, name) => format!("{}.{}", without_values(object), name.text),
        ExprKind::Index(object, index) => {
            format!("{}[{}]", without_values(object), without_values(index))
        }
        ExprKind::Call(callee, args) => format!("{}({})", without_values(callee), list(args)),
        ExprKind::Braced(name, items) => format!("{}{{{}}}", name.text, list(items)),
        ExprKind::PostIncrement(step, value) => {
            format!("({}{})", without_values(value), step.symbol)
        }
        ExprKind::Cast(ty, value) | ExprKind::DynamicCast(ty, value) => {
            format!("cast[{}]({})", type_outline(ty), without_values(value))
        }
        ExprKind::Unary(symbol, value) => format!("({symbol}{})", without_values(value)),
        ExprKind::PreIncrement(step, value) => {
            format!("({}{})", step.symbol, without_values(value))
        }
        ExprKind::Binary(it, a, b) => {
            format!("({} {} {})", without_values(a), it.symbol, without_values(b))
        }
        ExprKind::Assign(it, a, b) => {
            format!(
                "{} {} {}",
                without_values(a),
                it.map_or("=", |it| it.symbol),
                without_values(b)
            )
        }
    }
}

fn line_outline(statements: &[Statement]) -> String {
    let each = |statement: &Statement| match statement {
        Statement::Expression(expr) => without_values(expr),
        Statement::Assert(expr) => format!("assert {}", without_values(expr)),
        Statement::Declaration(it) => format!("let {}: {}", it.name.text, type_outline(&it.ty)),
        Statement::Delete(names) => format!("delete {}", names.len()),
        Statement::UsingNamespace(name) => format!("using {}", name.text),
        Statement::Try(body, None) => format!("try [{}]", line_outline(body)),
        Statement::Try(body, Some(it)) => {
            format!("try [{}] {} [{}]", line_outline(body), it.name.text, line_outline(&it.body))
        }
        Statement::For { body, .. } => format!("for [{}]", line_outline(body)),
    };
    statements.iter().map(each).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(line: &str, expected: &str) {
    assert_eq!(line_outline(&parse_line(line).unwrap()), expected, "for: {line}");
}

#[track_caller]
fn refused(line: &str, word: &str, message: &str) {
    let failure = parse_line(line).unwrap_err();
    let span = failure.span.unwrap();
    assert_eq!(&line[span.start..span.end], word, "for: {line}");
    assert!(failure.message.contains(message), "{}", failure.message);
}

#[test]
fn expressions_bind_as_in_cpp() {
    check("a = -b->c(1, &d)[2].e * 3 + 4 == 5", "a = ((((-b.c(1, (&d))[2].e) * 3) + 4) == 5)");
    check("a < b && c > d", "((a < b) && (c > d))");
    check("(a) - 1; (int)-1; (T*)p; a * b", "(a - 1); cast[int]((-1)); cast[T*](p); (a * b)");
    check("static_cast<const a::B&>(x)", "cast[const a::B&](x)");
    check("p = new a::B; new B(1); B{1, [2],}", "p = a::B(); B(1); B{1, {2}}");
    check("f.operator()(1); f.operator bool()", "f.operator()(1); f.operator bool()");
}

#[test]
fn template_arguments_are_part_of_a_name() {
    check("std::map<std::string,std::vector<int> >()", "std::map<std::string, std::vector<int>>()");
    check("n.as<unsigned  int>()", "n.as<unsigned int>()");
    check("f(a < b, c > 1)", "f((a < b), (c > 1))");
}

#[test]
fn statements_take_their_cpp_forms() {
    check("b2World w({0, -10}); // gravity", "let w: b2World");
    check("long unsigned int a, b = 2", "let a: unsigned long; let b: unsigned long");
    check("const auto& r = x; T* p = q;", "let r: const auto&; let p: T*");
    check("for (int i = 0; i < 3; i++) { f(i); g(); } h()", "for [f(i); g()]; h()");
    check("try v.at(9); assert(a != b); delete a, b", "try [v.at(9)]; assert (a != b); delete 2");
    check("#include <box2d/box2d.h>", "");
    check("using namespace a::b; /* then */ x", "using a::b; x");
}

#[test]
fn a_lambda_is_short_or_as_in_cpp() {
    check(
        "f((a, b) => a < b, x => y => 1)",
        "f(lambda[a, b; 0; (a < b)], lambda[x; 0; lambda[y; 0; 1]])",
    );
    check("s.operator() = t => t", "s.operator() = lambda[t; 0; t]");
    check("g = () => { n++; h(); return n; }", "g = lambda[; 2; n]");
    check(
        "f([&](const a::B& b, int, c) { return b; }, [] { h(); })",
        "f(lambda[b, , c; 0; b], lambda[; 1; ])",
    );
    check("f([a], (b), [])", "f({a}, b, {})");
    check("try f() catch (e) e.line; try x catch (e)", "try [f()] e [e.line]; try [x] e []");
}

#[test]
fn literals_keep_their_values() {
    check("0x1F; 0b11; 017; 1'000", "31; 3; 15; 1000");
    check(".5f; 1e-3", "Real(0.5, Some(Float)); Real(0.001, None)");
    check("5ul; '\\n'", "Integer(5, Some(UnsignedLong)); Integer(10, Some(Char))");
    check(r#""a\x00\377é" "\u00e9#"; R"x(")")x""#, r#""a\000\377éé#"; "\")\"""#);
}

#[test]
fn quoted_bytes_parse_back() {
    let bytes: Vec<u8> = (0..=255).chain(*b"\x001\xc2\x85\xc2\xa0e\xcc\x81").collect();
    assert_eq!(
        parse_expression(&quote(&bytes)).unwrap().kind,
        ExprKind::Literal(Literal::Text(bytes))
    );
}

#[test]
fn an_error_points_at_its_word() {
    refused("f(1 2)", "2", "expected `,` or `)`");
    refused("x = 'ab'", "'ab'", "double quotes");
    refused("x = \"C:\\dir\"", "\\d", "backslash");
    refused("x = 1e999", "1e999", "no number");
    refused("x = “a”", "“", "no meaning");
    refused("c.total(); save c c.ust", "save", "a line of its own");
    refused("f(", "", "expected `)`");
}

#[test]
fn nesting_is_bounded() {
    for part in ["(", "-", "a+", "a.", "a=", "{", "try ", "a(", "a[", "a{", "[](){"] {
        let message = parse_line(&part.repeat(5000)).unwrap_err().message;
        assert!(message.contains("nests over"), "{part}: {message}");
    }
}

#[test]
fn a_command_gives_way_to_a_statement() {
    let verb = |line| Command::parse(line).map(|command| command.verb);
    assert_eq!(verb(" describe a::B // why"), Some(Verb::Describe));
    assert_eq!(verb(":exit"), Some(Verb::Quit));
    assert_eq!(["load = 5", "save(x)", "search.next()", "load *= 2"].map(verb), [None; 4]);
    let save = Command::parse("save m[\"k\"] \"my file #1.ust\";").unwrap();
    assert_eq!(save.split_file(), Some(("m[\"k\"]", "my file #1.ust")));
}
