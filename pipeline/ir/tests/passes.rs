//! Runs each file of `passes/`: a line that names passes, a function, and after a rule what the passes make of it.
//!
//! `BLESS=1` writes the part after the rule. Whatever it says, the result must differ from the input, keep the IR's
//! rules, and leave the same memory in the interpreter.

use std::fs;
use std::path::PathBuf;

use strum::IntoEnumIterator;
use swrast_ir::interpret::Machine;
use swrast_ir::{Function, Pass};

const RULE: &str = "// ---\n";

struct Case {
    path: PathBuf,
    passes: Vec<Pass>,
    input: String,
    expected: String,
}

fn cases() -> Vec<Case> {
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let names = text.lines().next().and_then(|line| line.strip_prefix("// passes: ")).expect("a line of passes");
        let passes = names.split(", ").map(|name| name.parse().unwrap()).collect();
        let (input, expected) = text.split_once(RULE).unwrap_or((&text, ""));
        Case { path, passes, input: input.into(), expected: expected.into() }
    };
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes")).unwrap();
    folder.map(|entry| read(entry.unwrap().path())).collect()
}

/// The memory after a run. Parameter 0 is its address, and parameter 1 is 3.
fn interpreted(function: &Function) -> Vec<u8> {
    // Small integers, which are denormals too, then NaNs with a payload, and the least normal number with neighbours.
    let words = (0..32).chain([0xffc1_2345; 16]).chain((0..80).map(|n| [0x0080_0001, 0x3f7f_fffe, 0x4020_0000][n % 3]));
    let mut machine = Machine::default();
    let address = machine.add_memory(words.flat_map(u32::to_le_bytes).collect());
    machine.run(function, [address, 3, 0, 0]);
    machine.memory(address).to_vec()
}

#[test]
fn each_file_shows_its_passes_firing() {
    for Case { path, passes, input, expected } in cases() {
        let name = path.display();
        let before: Function = input.parse().unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut after = before.clone();
        passes.iter().for_each(|pass| pass.run(&mut after));
        let verify = if passes.contains(&Pass::Split) { swrast_ir::verify_split } else { swrast_ir::verify };
        assert_eq!(verify(&after), Ok(()), "{name}:\n{after}");
        assert_ne!(after.to_string(), before.to_string(), "{name}: nothing fires");
        assert_ne!(interpreted(&before), interpreted(&"".parse().unwrap()), "{name} writes nothing");
        assert_eq!(interpreted(&after), interpreted(&before), "{name}:\n{after}");
        if std::env::var_os("BLESS").is_some() {
            fs::write(&path, format!("{input}{RULE}{after}")).unwrap();
        } else {
            assert!(after.to_string() == expected, "{name} gives this instead. BLESS=1 accepts it.\n{after}");
        }
    }
}

#[test]
fn each_pass_has_a_file() {
    let cases = cases();
    let lacking: Vec<_> = Pass::iter().filter(|pass| cases.iter().all(|case| case.passes[0] != *pass)).collect();
    assert_eq!(lacking, []);
}

#[test]
fn the_verifier_names_each_broken_rule() {
    for (text, message) in [
        ("block L0 {\n v0: Bool = Active\n jump L0()\n}\nv1: Bool = Not v0", "v0 is used outside its scope"),
        ("v0: F32 = IAdd lane, 1", "v0 is ill-typed"),
        ("v0: I32 = Select lane, 1, 2", "v0 is ill-typed"),
        ("v0: I32 = Restore lane", "v0 is ill-typed"),
        ("v0: I32 = Load[Atomic 1xW8 +0] param0, 0", "v0 is ill-typed"),
        ("block L0 {\n jump L0()\n}\njump L0()", "L0 does not enclose a jump to it"),
        ("v0: I32 = block L0 {\n jump L0(1.0)\n}", "a jump or loop carries the wrong values"),
        ("block L0 {\n}", "a block or arm does not end with its only way out"),
        ("subgroups v0 < 2 {\n v1: Bool = Active\n Barrier\n v2: Bool = Not v1\n}", "v1 lives across a barrier"),
    ] {
        assert_eq!(swrast_ir::verify_split(&text.parse().unwrap()).unwrap_err().to_string(), message);
    }
}
