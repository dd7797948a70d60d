//! The shapes that grow in their values and in the memory that they use.

use super::language::*;
use super::{COMMON_BINDINGS, Plan, Program, give_hash, id, load, variables, with_variables};

/// Works out `count` values, and only then uses them, last one first.
fn all_live(count: u32, value: impl Fn(u32) -> Expression) -> Program {
    let mut variables = variables(count);
    let declarations = sequence((0..).zip(&variables).map(|(index, each)| declare(each, &value(index))));
    variables.reverse();
    sequence([declarations, give_hash(&variables)]).into()
}

pub(super) fn loads(plan: &Plan) -> Program {
    all_live(plan.count, |index| load(&plan.seed.mixed(index)))
}

pub(super) fn values(plan: &Plan) -> Program {
    all_live(plan.count, |index| plan.seed.mixed(index))
}

/// What the last variable is given takes an iteration to reach each of the others.
pub(super) fn delays(plan: &Plan) -> Program {
    let variables = variables(plan.count);
    let declarations = (0..).zip(&variables).map(|(index, each)| declare(each, &number(index)));
    let sources = variables[1..].iter().cloned().chain([id()]);
    let steps = (0..).zip(&variables).zip(sources).map(|((index, each), next)| set(each, &next.mixed(index)));
    let shift = repeat(&variable("i"), &plan.iterations(), sequence(steps));
    sequence(declarations.chain([shift, give_hash(&variables)])).into()
}

pub(super) fn invariants(plan: &Plan) -> Program {
    with_variables(1, |variables| {
        let sum = &variables[0];
        let invariant = |index| load(&number(index)).mixed(index);
        let steps = (0..plan.count).map(|index| set(sum, &sum.mixed(0).plus(&invariant(index))));
        repeat(&variable("i"), &plan.iterations(), sequence(steps))
    })
}

pub(super) fn stores(plan: &Plan) -> Program {
    let own = variable("own[id]");
    let steps = (0..plan.count).map(|index| when(plan.seed.one_in(2, index), set(&own, &own.mixed(index).plus(&id()))));
    sequence(steps.chain([give(&own)])).into()
}

/// Every other one goes to the invocation's own word, and the rest to one word that nothing reads.
pub(super) fn atomics(plan: &Plan) -> Program {
    let own = variable("own[id]");
    let steps = (0..plan.count).map(|index| {
        let addend = plan.seed.mixed(index);
        match index % 2 {
            0 => set(&own, &own.plus(&addend)).spelt(format!("atomicAdd(own[id], {});", addend.text)),
            _ => plain(format!("atomicMax(own[{}], {});", super::INVOCATIONS, addend.text), Exit::Next),
        }
    });
    sequence(steps.chain([give(&own)])).into()
}

pub(super) fn tables(plan: &Plan) -> Program {
    const LENGTH: u32 = 16;
    let entry = |table: u32, index: u32| datum(table * LENGTH + index);
    let definition = |table: u32| {
        let entries: Vec<_> = (0..LENGTH).map(|index| number(entry(table, index)).text).collect();
        format!("const uint t{table}[{LENGTH}] = uint[]({});\n", entries.join(", "))
    };
    let lookup = |table: u32| {
        let index = plan.seed.mixed(table).modulo(LENGTH);
        index.through(format!("t{table}[{}]", index.text), move |index| entry(table, index))
    };
    Program { globals: (0..plan.count).map(definition).collect(), ..all_live(plan.count, lookup) }
}

pub(super) fn lookups(plan: &Plan) -> Program {
    all_live(plan.count, |index| {
        let texel = plan.seed.mixed(index).modulo(DATA_WORDS);
        let text = format!("textureLod(image, vec2((float({}) + 0.5) / {DATA_WORDS}.0, 0.5), 0.0).x", texel.text);
        texel.through(text, datum)
    })
}

pub(super) fn descriptors(plan: &Plan) -> Program {
    let definition = |index: u32| {
        format!("layout(binding = {}) readonly buffer B{index} {{ uint b{index}[]; }};\n", COMMON_BINDINGS + index)
    };
    let read = |index: u32| {
        let word = plan.seed.mixed(index).modulo(DATA_WORDS);
        word.through(format!("b{index}[{}]", word.text), datum)
    };
    Program { globals: (0..plan.count).map(definition).collect(), buffers: plan.count, ..all_live(plan.count, read) }
}

/// Sets each of the `parts` of an object, then changes each under a condition in a loop.
fn over_parts(plan: &Plan, parts: &[Expression], declaration: String, then: Statement) -> Statement {
    let counter = variable("i");
    let starts = sequence((0..).zip(parts).map(|(index, part)| set(part, &id().mixed(index))));
    let change = |(index, part): (u32, &Expression)| {
        when(plan.seed.plus(&counter).one_in(2, index), set(part, &part.plus(&load(&counter.plus(&number(index))))))
    };
    let changes = sequence((0..).zip(parts).map(change).chain([then]));
    sequence([plain(declaration, Exit::Next), starts, repeat(&counter, &plan.iterations(), changes), give_hash(parts)])
}

pub(super) fn members(plan: &Plan) -> Program {
    let fields: String = (0..plan.count).map(|index| format!("uint m{index};\n")).collect();
    let globals = format!("struct Record {{\n{fields}}};\nRecord bump(Record it) {{ it.m0 += 1u; return it; }}");
    let parts: Vec<_> = (0..plan.count).map(|index| variable(format!("record.m{index}"))).collect();
    let bump = set(&parts[0], &parts[0].plus(&number(1))).spelt("record = bump(record);".to_owned());
    Program { globals, ..over_parts(plan, &parts, "Record record;".to_owned(), bump).into() }
}

fn array(plan: &Plan) -> Vec<Expression> {
    (0..plan.count).map(|index| variable(format!("array[{index}]"))).collect()
}

pub(super) fn elements(plan: &Plan) -> Program {
    over_parts(plan, &array(plan), format!("uint array[{}];", plan.count), sequence([])).into()
}

pub(super) fn indexed(plan: &Plan) -> Program {
    let (parts, index) = (array(plan), plan.seed.modulo(plan.count));
    let chosen = Expression::new(format!("array[{}]", index.text), move |variables| {
        variables[&format!("array[{}]", index.value(variables))]
    });
    let copy = set(&parts[0], &chosen);
    over_parts(plan, &parts, format!("uint array[{}];", plan.count), copy).into()
}
