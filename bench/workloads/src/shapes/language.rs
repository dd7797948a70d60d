//! Pieces of a shader over unsigned integers. Each has its GLSL, and works out the same value on the host.

use std::collections::HashMap;
use std::rc::Rc;

/// The variables of one invocation, by their GLSL. One that has not been set is zero.
pub(super) type Variables = HashMap<String, u32>;

/// The word at an index of the buffer `data`, and the texel at that index of the texture.
pub(super) fn datum(index: u32) -> u32 {
    index.wrapping_mul(0x9e37_79b9) >> 7
}

/// The words of `data`, and the texels of the texture.
pub(super) const DATA_WORDS: u32 = 1024;

#[derive(Clone)]
pub(super) struct Expression {
    pub text: String,
    value: Rc<dyn Fn(&Variables) -> u32>,
}

impl Expression {
    pub fn new(text: String, value: impl Fn(&Variables) -> u32 + 'static) -> Self {
        Self { text, value: Rc::new(value) }
    }

    pub fn value(&self, variables: &Variables) -> u32 {
        (self.value)(variables)
    }

    /// The expression `text`, which makes `function` of this one.
    pub fn through(&self, text: String, function: impl Fn(u32) -> u32 + 'static) -> Self {
        let inner = self.value.clone();
        Self::new(text, move |variables| function(inner(variables)))
    }

    pub fn plus(&self, other: &Self) -> Self {
        let (left, right) = (self.value.clone(), other.value.clone());
        Self::new(format!("({} + {})", self.text, other.text), move |all| left(all).wrapping_add(right(all)))
    }

    pub fn modulo(&self, divisor: u32) -> Self {
        self.through(format!("({} % {divisor}u)", self.text), move |value| value % divisor)
    }

    /// A hash, which is another for each `salt`, so that no two uses share their code.
    pub fn mixed(&self, salt: u32) -> Self {
        let factor = 2 * salt + 0x0123_4567;
        self.through(format!("({} * {factor}u >> 5)", self.text), move |value| value.wrapping_mul(factor) >> 5)
    }

    /// A condition that holds for one value in `odds`, which is a power of two.
    pub fn one_in(&self, odds: u32, salt: u32) -> Self {
        let hash = self.mixed(salt);
        hash.through(format!("({} & {}u) == 1u", hash.text, odds - 1), move |value| u32::from(value % odds == 1))
    }

    /// A condition.
    pub fn equals(&self, number: u32) -> Self {
        self.through(format!("{} == {number}u", self.text), move |value| u32::from(value == number))
    }
}

pub(super) fn number(number: u32) -> Expression {
    Expression::new(format!("{number}u"), move |_| number)
}

/// Anything that GLSL can assign to, such as `v1` or `record.m2`.
pub(super) fn variable(name: impl Into<String>) -> Expression {
    let name = name.into();
    Expression::new(name.clone(), move |variables| variables.get(&name).copied().unwrap_or(0))
}

/// Where a statement goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Next,
    Break,
    Continue,
    Return(u32),
    /// Ends the invocation, whose result is then zero.
    Discard,
}

#[derive(Clone)]
pub(super) struct Statement {
    pub text: String,
    run: Rc<dyn Fn(&mut Variables) -> Exit>,
}

impl Statement {
    pub fn new(text: impl Into<String>, run: impl Fn(&mut Variables) -> Exit + 'static) -> Self {
        Self { text: text.into() + "\n", run: Rc::new(run) }
    }

    pub fn run(&self, variables: &mut Variables) -> Exit {
        (self.run)(variables)
    }

    /// The same effect, spelt as `text`.
    pub fn spelt(self, text: String) -> Self {
        Self { text: text + "\n", ..self }
    }
}

/// A statement that changes no variable.
pub(super) fn plain(text: impl Into<String>, exit: Exit) -> Statement {
    Statement::new(text, move |_| exit)
}

pub(super) fn set(target: &Expression, source: &Expression) -> Statement {
    let (name, value) = (target.text.clone(), source.value.clone());
    Statement::new(format!("{name} = {};", source.text), move |variables| {
        variables.insert(name.clone(), value(variables));
        Exit::Next
    })
}

pub(super) fn declare(target: &Expression, source: &Expression) -> Statement {
    set(target, source).spelt(format!("uint {} = {};", target.text, source.text))
}

pub(super) fn give(result: &Expression) -> Statement {
    let value = result.value.clone();
    Statement::new(format!("return {};", result.text), move |variables| Exit::Return(value(variables)))
}

pub(super) fn sequence(statements: impl IntoIterator<Item = Statement>) -> Statement {
    let (texts, runs): (String, Vec<_>) = statements.into_iter().map(|each| (each.text, each.run)).unzip();
    Statement::new(texts, move |variables| {
        runs.iter().map(|run| run(variables)).find(|&exit| exit != Exit::Next).unwrap_or(Exit::Next)
    })
}

/// `if`, with an `else if` for each further arm.
pub(super) fn chain(arms: impl IntoIterator<Item = (Expression, Statement)>) -> Statement {
    let spell = |(condition, body): (Expression, Statement)| {
        (format!("if ({}) {{\n{}}}", condition.text, body.text), (condition.value, body.run))
    };
    let (texts, arms): (Vec<_>, Vec<_>) = arms.into_iter().map(spell).unzip();
    Statement::new(texts.join(" else "), move |variables| {
        arms.iter().find(|(condition, _)| condition(variables) != 0).map_or(Exit::Next, |(_, body)| body(variables))
    })
}

pub(super) fn when(condition: Expression, body: Statement) -> Statement {
    chain([(condition, body)])
}

/// A `for` loop that declares `counter`.
pub(super) fn repeat(counter: &Expression, count: &Expression, body: Statement) -> Statement {
    let (name, end, run) = (counter.text.clone(), count.value.clone(), body.run);
    let text = format!("for (uint {name} = 0u; {name} < {}; {name}++) {{\n{}}}", count.text, body.text);
    Statement::new(text, move |variables| {
        for index in 0..end(variables) {
            variables.insert(name.clone(), index);
            match run(variables) {
                Exit::Next | Exit::Continue => {}
                Exit::Break => break,
                exit => return exit,
            }
        }
        Exit::Next
    })
}

/// A `switch` whose cases are numbered from zero. One that does not break falls through.
pub(super) fn switch(selector: &Expression, cases: impl IntoIterator<Item = Statement>) -> Statement {
    let spell = |(index, case): (u32, Statement)| (format!("case {index}u:\n{}", case.text), case.run);
    let (texts, runs): (String, Vec<_>) = (0..).zip(cases).map(spell).unzip();
    let value = selector.value.clone();
    Statement::new(format!("switch ({}) {{\n{texts}}}", selector.text), move |variables| {
        let mut exits = runs.iter().skip(value(variables) as usize).map(|run| run(variables));
        exits.find(|&exit| exit != Exit::Next).filter(|&exit| exit != Exit::Break).unwrap_or(Exit::Next)
    })
}
