//! The `memory` section, and the subjects that it starts from.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    /// Whether turns read and write memory at all.
    pub enabled: bool,
    /// Whether a model draws facts and summaries from turns.
    pub learn: bool,
    /// A smaller model of the same provider, to learn with.
    pub model: Option<String>,
    /// How long it must have been quiet before learning begins.
    pub delay_secs: u16,
    pub recall_tokens: u32,
    /// Private subjects that remote providers and other programs may see. `conversation` is all past messages.
    pub share: Vec<String>,
    /// More subjects. One with a built-in name adds to that subject.
    pub subjects: Vec<SubjectConfig>,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        let (model, share, subjects) = Default::default();
        Self { enabled: true, learn: true, model, delay_secs: 5, recall_tokens: 400, share, subjects }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubjectConfig {
    pub name: String,
    /// Tells the model what belongs here.
    #[serde(default)]
    pub description: String,
    /// Words and phrases that mark a text as being on this subject. `*` stands for the start or end of a word.
    #[serde(default)]
    pub keywords: Vec<String>,
    #[serde(default)]
    pub private: bool,
}

impl SubjectConfig {
    /// Each workspace has its own facts under this name.
    pub const PROJECT: &str = "project";

    pub fn built_in() -> Vec<Self> {
        let subject = |&(name, private, description, keywords): &(&str, bool, &str, &str)| Self {
            name: name.into(),
            description: description.into(),
            keywords: keywords.split(", ").map(String::from).collect(),
            private,
        };
        BUILT_IN.iter().map(subject).collect()
    }

    pub fn title(&self) -> String {
        let mut letters = self.name.chars().map(|c| if c == '_' { ' ' } else { c });
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }
}

const BUILT_IN: &[(&str, bool, &str, &str)] = &[
    (
        "personal_identity",
        false,
        "name, age, origin, languages",
        "my name, call me, years old, born, birthday, pronouns, nationality, native, speak*, grew up",
    ),
    (
        "professional_identity",
        false,
        "job, employer, skills, education",
        "work at, works at, work for, works for, work as, works as, job, career, employer, engineer, developer, \
         programmer, manager, scientist, designer, teacher, student, degree, phd, freelanc*, colleague*, my team, \
         my boss, experience",
    ),
    (
        "health",
        true,
        "illness, medicine, allergies",
        "my health, mental health, health condition, health issue*, health problem*, medical, medication*, medicine*, \
         meds, pill, pills, mg, dose, dosage, prescri*, diagnosed, diagnosis, symptom*, disease*, illness*, disorder*, \
         syndrome, chronic, sick, infection*, my doctor, the doctor, dentist, hospital*, clinic, surgery, therapy, \
         therapist, physio*, psychiatr*, psycholog*, cardiolog*, oncolog*, chemo*, dialysis, transplant, rehab, \
         allerg*, intoleran*, coeliac, celiac, diabet*, insulin, metformin, asthma*, inhaler, epipen, cancer, tumor*, \
         tumour*, hiv, covid, herpes, lupus, crohn*, ibs, copd, gout, eczema, epilep*, seizure*, migraine*, insomnia, \
         apnea, apnoea, hypertension, blood, cholesterol, *thyroid*, kidney*, liver, lung*, heart attack, \
         heart condition, pacemaker, a stroke, depress*, antidepress*, anxiety, panic attack*, bipolar, schizo*, adhd, \
         autis*, ptsd, ocd, dyslex*, dementia, alzheimer*, parkinson*, anorexi*, bulimi*, addict*, alcoholi*, sober, \
         pregnan*, miscarriage, ivf, disability, wheelchair, deaf, colorblind, colourblind, color blind, colour blind, \
         injur*, back pain, rsi, carpal, i weigh, vaccin*, antibiotic*, penicillin, ibuprofen, lithium, warfarin, \
         adderall, ritalin, prozac, zoloft, xanax, ozempic, sertraline, *oxetine, *opram, *azepam, *statin, *opril, \
         *olol, *prazole, *itis, *emia, *ectomy, *sclerosis, *porosis, *fibrosis, *algia",
    ),
    (
        "finance",
        true,
        "income, debts, savings, spending",
        "salary, salaries, income, wage, wages, paycheck, payslip, i earn, earns, i make about, i get paid, savings, \
         mortgage*, loan, loans, in debt, my debt*, of debt, debts, owe, owes, overdraft, bankrupt*, my rent, in rent, \
         rent is, pension*, retirement, 401k, 401 k, roth, investment*, invested, stocks, stock options, index fund*, \
         etf*, dividend*, bitcoin, net worth, my bank, bank account*, bank balance, checking account, iban, \
         credit card*, credit score, my tax*, tax return*, my budget, my finances, financial*, alimony, afford, \
         dollars, euros, usd, eur, gbp",
    ),
    (
        "life_context",
        false,
        "home, family, pets, hobbies, plans",
        "live in, lives in, moved to, wife, husband, partner, married, daughter*, son, sons, kids, children, sister*, \
         brother*, mother, father, parents, dog*, cat, cats, hobby, hobbies, weekend*, holiday*, vacation*",
    ),
    (
        "preferences",
        false,
        "likes, dislikes, favourite tools, style",
        "prefer*, favourite, favorite, i like, likes, love, loves, hate, hates, dislike*, rather, i use, my editor, \
         vegetarian, vegan, always, never",
    ),
    (
        SubjectConfig::PROJECT,
        false,
        "how this codebase is built, tested and deployed",
        "this project, the project, our project, repo, repository, codebase, we use, we deploy, deploy*, ci, tests, \
         release*, staging, production, database, branch, api",
    ),
];
