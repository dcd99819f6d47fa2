use crate::source::Source;
use crate::syntax::parse::{parse_in_pieces, parse_whole};

const ROUNDS: usize = 3000;
const SAMPLE: &str = r#"
@mark.cases("a, b", [(1, 2.5), (-3, None)], ids=lambda a, b=1: f"{a!r:>{b}} and {{b}}")
async def test_total(cart: Cart[list[int], str], *items, rate=rates.get("\x41\n\101"), **rest):
    """Adds up."""
    for name, (low, high) in sorted(cart.ranges(key=len), reverse=True)[1:, ::2]:
        if not (seen := {name: low + 1, **rest}): continue
        elif await cart.has(name, [it.price for it in items if it]):
            del cart[name], (cart.last)
        else:
            assert (cart.total() == 0), rb'\d' "more"; print(high, end="")
    try:
        with open(f"{cart['id']}.txt") as file, lock:
            yield from (file.read(), {1, 0x1F})
    except (KeyError, errors.Gone) as error:
        raise Stop(
            error,  # why
        ) from None
    finally:
        match cart.kind:
            case [first, *_] if first > 1:
                return type(first)
            case Sale(rate=rate):
                pass

class TestCart(base.Case, metaclass=Meta): limit = 3
"#;

/// Fails if the nodes are not those of a whole parse. Returns false where it gives up.
fn is_assembled(source: &Source) -> bool {
    let Some(own) = parse_in_pieces(source) else { return false };
    let whole = parse_whole(source).unwrap().1;
    let shown =
        || format!("{}\n{}", source.path().display(), String::from_utf8_lossy(source.text()));
    assert!(whole.mistakes.is_empty() && own.len() == whole.nodes.len(), "{}", shown());
    for (a, b) in own.iter().zip(&whole.nodes) {
        assert!(a == b, "{a:?} for {b:?} in {}", shown());
    }
    true
}

#[test]
fn ordinary_code_is_assembled_however_it_is_saved() {
    for text in [
        SAMPLE.into(),
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace("    ", "\t"),
        format!("\u{feff}{SAMPLE}"),
    ] {
        assert!(is_assembled(&Source::of(&text)));
    }
}

#[test]
fn an_escape_may_hold_a_name() {
    assert!(is_assembled(&Source::of(r"a = 'from \N{EM DASH} to'")));
}

#[test]
fn mistakes_patterns_and_odd_indents_are_left_to_a_whole_parse() {
    for code in ["f(a b)", "a \\ b", "if a:", "a\n b", "if a:\n    b\n  c", "(a.b, c) = d", "f(1"] {
        assert!(!is_assembled(&Source::of(code)), "{code}");
    }
}

#[test]
fn no_edit_makes_the_trees_differ() {
    let (mut seed, mut assembled) = (1_u64, 0);
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for _ in 0..ROUNDS {
        // Some bytes are dropped, or are replaced by others of the sample.
        let (at, from) = (below(SAMPLE.len() - 9), below(SAMPLE.len() - 9));
        let mut text = SAMPLE.to_owned();
        text.replace_range(at..at + below(4), &SAMPLE[from..from + below(9)]);
        assembled += usize::from(is_assembled(&Source::of(&text)));
    }
    assert!(assembled > ROUNDS / 10, "{assembled}");
}

/// Run with `SOURCES=FOLDER cargo test -p testvet-python any_folder -- --ignored --nocapture`.
#[test]
#[ignore = "needs a folder of real code"]
fn any_folder_gives_the_trees_of_whole_parses() {
    let pattern = format!("{}/**/*.py", std::env::var("SOURCES").unwrap());
    let sources = glob::glob(&pattern).unwrap().flatten().filter_map(|path| {
        let text = std::fs::read(&path).ok()?;
        Source::new(path, text).ok().filter(|it| !it.logical_lines().is_empty())
    });
    let outcomes: Vec<_> = sources.map(|it| is_assembled(&it)).collect();
    let same = outcomes.iter().filter(|&&it| it).count();
    println!("{same} the same, {} parsed as a whole", outcomes.len() - same);
    assert!(same > 0);
}
