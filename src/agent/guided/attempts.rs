//! How one try at a change differs from the next. The first are the likeliest, and later ones stray further.

use super::cue::Form;

pub struct Attempt {
    pub temperature: f32,
    pub form: Form,
    /// Which of a failure's suspects is shown first. The likeliest gets the most tries.
    pub suspect: usize,
}

pub const ATTEMPTS: [Attempt; 7] = [
    Attempt { temperature: 0.0, form: Form::Bare, suspect: 0 },
    Attempt { temperature: 0.0, form: Form::Inside, suspect: 0 },
    Attempt { temperature: 0.2, form: Form::Above, suspect: 1 },
    Attempt { temperature: 0.3, form: Form::Afresh, suspect: 0 },
    Attempt { temperature: 0.8, form: Form::Bare, suspect: 2 },
    Attempt { temperature: 0.9, form: Form::Afresh, suspect: 1 },
    Attempt { temperature: 1.0, form: Form::Inside, suspect: 3 },
];
