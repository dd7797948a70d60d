//! The shapes that grow in their control flow.

use swrast_client::Stage;

use super::language::*;
use super::{Plan, Program, id, load, with_variables};

impl Plan {
    /// A condition that few invocations meet anywhere in the shader.
    fn seldom(&self, value: &Expression, index: u32) -> Expression {
        value.one_in(2 * self.count.next_power_of_two(), index)
    }

    /// A number of iterations from 2 to 5, which the compiler cannot know.
    pub(super) fn iterations(&self) -> Expression {
        self.seed.modulo(4).plus(&number(2))
    }

    /// Changes `target` with a load, which keeps the branch around it from becoming a select.
    fn update(&self, target: &Expression, index: u32) -> Statement {
        set(target, &target.mixed(index).plus(&load(&self.seed.plus(&number(index)))))
    }
}

fn leave_loop(plan: &Plan, exit: &Statement) -> Program {
    let counter = variable("i");
    with_variables(plan.count, |variables| {
        let steps = (0..).zip(variables).flat_map(|(index, each)| {
            let condition = plan.seldom(&plan.seed.plus(&counter), index);
            [set(each, &each.mixed(index).plus(&counter)), when(condition, exit.clone())]
        });
        repeat(&counter, &plan.iterations(), sequence(steps))
    })
}

pub(super) fn breaks(plan: &Plan) -> Program {
    leave_loop(plan, &plain("break;", Exit::Break))
}

pub(super) fn continues(plan: &Plan) -> Program {
    leave_loop(plan, &plain("continue;", Exit::Continue))
}

fn else_if_over(plan: &Plan, variables: u32) -> Program {
    let selector = variable("selector");
    with_variables(variables, |variables| {
        let arm = |(index, each)| (selector.equals(index), plan.update(each, index));
        let arms = (0..plan.count).zip(variables.iter().cycle()).map(arm);
        sequence([declare(&selector, &plan.seed.modulo(plan.count)), chain(arms)])
    })
}

pub(super) fn else_if(plan: &Plan) -> Program {
    else_if_over(plan, 1)
}

pub(super) fn else_if_wide(plan: &Plan) -> Program {
    else_if_over(plan, plan.count)
}

pub(super) fn fall_through(plan: &Plan) -> Program {
    with_variables(4, |variables| {
        let case = |(index, each): (u32, &Expression)| set(each, &each.mixed(index).plus(&id()));
        switch(&plan.seed.modulo(plan.count), (0..plan.count).zip(variables.iter().cycle()).map(case))
    })
}

pub(super) fn cases(plan: &Plan) -> Program {
    let counter = variable("i");
    with_variables(plan.count, |variables| {
        let case = |(index, each)| sequence([plan.update(each, index), plain("break;", Exit::Break)]);
        let selector = plan.seed.plus(&counter).modulo(plan.count);
        repeat(&counter, &plan.iterations(), switch(&selector, (0..).zip(variables).map(case)))
    })
}

/// Each level changes a variable of its own, before and after the levels inside it.
fn nest(plan: &Plan, level: impl Fn(u32, Statement) -> Statement) -> Program {
    with_variables(plan.count, |variables| {
        (0..plan.count).zip(variables).rev().fold(sequence([]), |inner, (index, each)| {
            level(index, sequence([set(each, &each.mixed(index)), inner, set(each, &each.plus(&id()))]))
        })
    })
}

pub(super) fn nested_branches(plan: &Plan) -> Program {
    nest(plan, |index, body| {
        let stops = plan.seldom(&plan.seed, index);
        when(stops.through(format!("!({})", stops.text), |stops| 1 - stops), body)
    })
}

pub(super) fn nested_loops(plan: &Plan) -> Program {
    // Nearly every loop runs once, or the shader would never end.
    nest(plan, |index, body| {
        let twice = plan.seldom(&plan.seed, index);
        let count = twice.through(format!("({} ? 2u : 1u)", twice.text), |twice| 1 + twice);
        repeat(&variable(format!("i{index}")), &count, body)
    })
}

pub(super) fn branches(plan: &Plan) -> Program {
    with_variables(plan.count, |variables| {
        sequence((0..).zip(variables).map(|(index, each)| when(plan.seed.one_in(2, index), plan.update(each, index))))
    })
}

/// Each loop starts from a constant, and learns only in its body that its sum differs between invocations.
pub(super) fn loops(plan: &Plan) -> Program {
    let counter = variable("i");
    with_variables(plan.count, |variables| {
        sequence((0..).zip(variables.windows(2)).flat_map(|(index, pair)| {
            let step = set(&pair[1], &pair[1].mixed(index).plus(&pair[0]));
            [set(&pair[1], &number(index)), repeat(&counter, &plan.iterations(), step)]
        }))
    })
}

pub(super) fn returns(plan: &Plan) -> Program {
    with_variables(1, |variables| {
        let value = &variables[0];
        sequence((0..plan.count).flat_map(|index| {
            [set(value, &value.mixed(index).plus(&id())), when(plan.seldom(&plan.seed, index), give(value))]
        }))
    })
}

pub(super) fn discards(plan: &Plan) -> Program {
    let discard = plain(if plan.stage == Stage::Fragment { "discard;" } else { "return 0u;" }, Exit::Discard);
    with_variables(plan.count, |_| {
        sequence((0..plan.count).map(|index| when(plan.seldom(&plan.seed, index), discard.clone())))
    })
}

/// A fragment shader has only memory barriers.
pub(super) fn barriers(plan: &Plan) -> Program {
    let barrier = plain(if plan.stage == Stage::Fragment { "memoryBarrier();" } else { "barrier();" }, Exit::Next);
    with_variables(plan.count, |variables| {
        let steps = (0..).zip(variables).flat_map(|(index, each)| [plan.update(each, index), barrier.clone()]);
        repeat(&variable("i"), &load(&number(1)).modulo(2).plus(&number(1)), sequence(steps))
    })
}

/// The definition of `uint name(uint x, uint seed)`, and what writes a call of it.
fn function(name: String, body: Statement) -> (String, impl Fn(&Expression) -> Expression) {
    let definition = format!("uint {name}(uint x, uint seed) {{\n{}}}\n", body.text);
    let call = move |argument: &Expression| {
        let (argument, body) = (argument.clone(), body.clone());
        Expression::new(format!("{name}({}, seed)", argument.text), move |caller| {
            let arguments = [("x".to_owned(), argument.value(caller)), ("seed".to_owned(), caller["seed"])];
            let Exit::Return(result) = body.run(&mut arguments.into()) else { unreachable!("functions return") };
            result
        })
    };
    (definition, call)
}

pub(super) fn calls(plan: &Plan) -> Program {
    let (x, counter) = (variable("x"), variable("i"));
    let step = sequence([set(&x, &x.mixed(1)), when(plan.seed.plus(&counter).one_in(8, 2), give(&x))]);
    let body = sequence([repeat(&counter, &plan.iterations(), step), give(&x.mixed(3))]);
    let (globals, call) = function("search".to_owned(), body);
    let body = |variables: &[Expression]| sequence(variables.iter().map(|each| set(each, &call(each))));
    Program { globals, ..with_variables(plan.count, body) }
}

pub(super) fn call_chain(plan: &Plan) -> Program {
    let (x, mut globals) = (variable("x"), String::new());
    let mut inner = x.clone();
    for index in 0..plan.count {
        let body = sequence([set(&x, &x.mixed(index).plus(&plan.seed)), give(&inner.plus(&x))]);
        let (definition, call) = function(format!("f{index}"), body);
        globals += &definition;
        inner = call(&x);
    }
    Program { globals, ..sequence([declare(&x, &id()), give(&inner)]).into() }
}
