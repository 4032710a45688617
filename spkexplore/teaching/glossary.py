"""The glossary: each term, its definition, and the page that shows it."""

from typing import NamedTuple


class Term(NamedTuple):
    """`page` is the title of the dashboard page that shows it."""

    name: str
    meaning: str
    page: str
    topic: str


# fmt: off
_MEANINGS = {
    "Explorer": {
        "Active speech level": "The power of speech while someone is speaking, pauses left out, as "
            "ITU-T P.56 measures it.",
        "Blind estimate": "A noise estimate taken from the quietest parts of the noisy recording "
            "itself, when nothing else is known.",
        "CT-Norm (condition-adjusted T-Norm)": "T-Norm in which the claimed model and the cohort's "
            "are all rebuilt with the test's noise. Multi-SNR CT-Norm also picks its UBM.",
        "Enrolment": "The speech that a person gives when signing up, and the making of their "
            "model from it.",
        "Mismatch": "Any difference between the conditions of enrolment and test. It does more "
            "harm than noise that is the same in both.",
        "Noise estimate": "A short sample of the test's noise with no speech in it. The thesis "
            "takes the 200 ms before the speaker starts.",
        "PMC (parallel model combination)": "Making models of noisy speech from clean speech and a "
            "sample of the noise. The thesis does it by adding the noise to the enrolment audio.",
        "Pooled and per-trial estimates": "Pooled joins the noise samples of all trials and builds "
            "the models once. Per-trial builds them anew from each test's own sample.",
        "ROC curve (receiver operating characteristic)": "True accepts against false accepts as "
            "the threshold moves, on linear axes. Upper left is better.",
        "Seed": "The number that fixes every random choice, so that a result can be repeated.",
        "SNR (signal-to-noise ratio)": "The active speech level over the noise's mean power, in "
            "decibels. At 0 dB they are equal; 10 dB lower means ten times the noise power.",
        "Speaker verification": "Deciding whether a recording is of the person it claims to be.",
        "Spectrogram": "A picture of sound: time across, frequency up, and loudness as colour.",
        "UBM bank": "Background models trained at several SNRs. The one under which the test is "
            "likeliest is used.",
    },
    "From sound to features": {
        "Cepstrum": "The inverse Fourier transform of the log spectrum. Its first few values give "
            "the envelope; the pitch shows much further out, at its period.",
        "CMN (cepstral mean normalisation)": "Subtracting a recording's mean cepstrum. It removes "
            "a fixed filter, such as a microphone's, but not added noise.",
        "Decibel (dB)": "Ten times the logarithm of a ratio of powers: 3 dB is about double, and "
            "10 dB is tenfold.",
        "Delta": "The slope of a coefficient over seven frames: how the sound is changing.",
        "Feature vector": "The few dozen numbers that stand for one frame: cepstra and deltas.",
        "Formant": "A resonance of the throat and mouth, seen as a peak of the spectral envelope.",
        "Frame": "20 ms of sound, short enough for the mouth to be nearly still. One starts every "
            "10 ms.",
        "Hamming window": "A taper that fades each frame in and out, so that its cut ends do not "
            "smear the spectrum.",
        "LPC (linear predictive coding)": "Predicting each sample from the last few. The weights "
            "define a filter whose response is the spectral envelope; their number is the order.",
        "LPCC": "The cepstrum of the LPC filter: the features of the thesis.",
        "MFCC": "The cepstrum of the power in bands spaced as the ear spaces them, on the mel "
            "scale: the features of the slides.",
        "Pre-emphasis": "A filter that lifts high frequencies, which are weak in speech.",
        "Quefrency": "The cepstrum's axis. It is a time: the period of a ripple in the spectrum.",
        "Residual": "What linear prediction cannot foresee: mostly the pulses of the vocal folds.",
        "VAD (voice activity detection)": "Choosing the frames that hold speech. Here, those "
            "within 30 dB of the loudest.",
    },
    "Speaker models": {
        "Background speakers": "People who are neither enrolled nor tested. They show what speech "
            "in general is like.",
        "EM (expectation-maximisation)": "Training by turns: share the frames among the Gaussians, "
            "then refit each to its share. The likelihood never falls.",
        "GMM (Gaussian mixture model)": "A weighted sum of bell-shaped densities, called mixtures "
            "or components, that says how likely each feature vector is.",
        "Kernel": "The measure of likeness between two utterances that an SVM works with.",
        "Log-likelihood": "The logarithm of the density that a model gives to some frames. Higher "
            "is a better fit.",
        "M-Norm (model normalisation)": "Putting every supervector at the same distance from the "
            "UBM, so that only its direction counts.",
        "MAP adaptation": "Making a speaker's model by moving the UBM's means toward their frames, "
            "each as far as its share of the frames warrants.",
        "Margin": "The empty band between the two classes, which an SVM makes as wide as it can.",
        "NAP (nuisance attribute projection)": "Removing from supervectors the directions in which "
            "recordings of one speaker differ most.",
        "Overfitting": "Learning the accidents of a little training speech, and so fitting new "
            "speech worse.",
        "Relevance factor": "The number of frames that a mixture must see for MAP to move its "
            "mean halfway to theirs.",
        "Supervector": "All the means of an adapted model, stacked into one long vector.",
        "SVM (support vector machine)": "A classifier that draws the boundary with the widest "
            "margin. The points that touch the margin are its support vectors.",
        "UBM (universal background model)": "A GMM of many people's speech. It stands for "
            "\"anyone else\", and each speaker's model starts from it.",
        "VQ (vector quantisation)": "Modelling a speaker by a codebook of typical frames.",
    },
    "Scores and decisions": {
        "Calibration": "Mapping scores to true log-likelihood ratios, so that a threshold follows "
            "from the costs and the prior alone.",
        "Cllr": "What scores cost, in bits, when they are trusted as likelihood ratios. 0 is "
            "perfect, and 1 is no better than saying nothing.",
        "Cohort": "The other speakers against whose scores a claim's score is measured.",
        "Confidence interval": "The range in which the true error rate probably lies, given how "
            "few trials measured it.",
        "DCF (detection cost function)": "The two error rates, weighted by their costs and by how "
            "often each kind of trial occurs. minDCF is its value at the best threshold.",
        "DET curve": "False rejects against false accepts as the threshold moves, on axes that "
            "make Gaussian scores a straight line. Lower left is better.",
        "EER (equal error rate)": "The error rate at the threshold where false accepts and false "
            "rejects are equally common. 0% is perfect, and 50% is guessing.",
        "False accept": "An impostor is let in. FAR is the share of impostor trials that end so.",
        "False reject": "The true speaker is turned away; also called a miss. FRR is the share of "
            "target trials that end so.",
        "Impostor": "Someone who claims to be a speaker and is not. Here they use their own voice.",
        "Likelihood ratio": "How many times likelier the speech is under the speaker's model than "
            "under the UBM. The raw score is the mean of its logarithm over the frames.",
        "Replay": "Playing a recording of the true speaker to the system. It is a kind of "
            "spoofing, as are synthetic and converted voices.",
        "Score normalisation": "Shifting and scaling a raw score by other scores, so that one "
            "threshold serves every speaker and recording.",
        "T-Norm and its kin": "Test (T), zero (Z), adaptive test (AT) and condition-adjusted test "
            "(CT) normalisation, and unconstrained cohort normalisation (UCN).",
        "Threshold": "The score at or above which a claim is accepted.",
        "Trial": "One recording tried against one model: a target trial if it is that speaker's, "
            "and otherwise an impostor or non-target trial.",
    },
    "Changing SNR": {
        "HMM (hidden Markov model)": "A chain of states, each with its own GMM, that models sounds "
            "in their order.",
        "Model-domain PMC": "Parallel model combination done on the Gaussians themselves: models "
            "of speech and of noise are added in the power spectrum.",
        "Text-dependent": "Verification in which the words are known, as with a spoken PIN.",
        "Viterbi algorithm": "Finds the likeliest path through an HMM's states.",
    },
    "Identification": {
        "IER (identification error rate)": "The share of enrolled speakers' tests for which "
            "someone else's model scores best.",
        "Open-set identification": "Saying which enrolled speaker this is, or that it is none.",
        "OSI-EER": "The EER of open-set identification's second step: correctly identified "
            "speakers against unknown ones.",
    },
    "From supervectors to networks": {
        "AS-Norm (adaptive symmetric normalisation)": "The mean of two normalised scores: one "
            "against the cohort members nearest to the test, one against those nearest to the "
            "model.",
        "Cosine score": "The cosine of the angle between two vectors: 1 if they point the same "
            "way, and 0 if they have nothing in common.",
        "Embedding": "One vector of fixed length that stands for a whole recording's voice. Two "
            "are compared by the cosine of the angle between them.",
        "Fusion": "Weighing several systems' scores into one. It gains most when they fail on "
            "different trials.",
        "i-vector": "A recording's coordinates along the few directions in which supervectors "
            "vary most. The directions, learned from the background, are the total variability.",
        "Length normalisation": "Scaling a vector to length 1, so that only its direction counts.",
        "Neural embedding (x-vector)": "An inner layer of a network that was trained to name "
            "thousands of speakers. CAM++ is the network used here.",
        "PCA (principal component analysis)": "Finding the directions in which points spread "
            "most. The first two give a flat picture of many dimensions.",
        "PLDA (probabilistic linear discriminant analysis)": "Scoring two vectors by a likelihood "
            "ratio, from how vectors vary between speakers and within one.",
        "Statistics pooling": "The layer of a network that takes the mean and the standard "
            "deviation over time, so that any duration gives a vector of one length.",
    },
}
# fmt: on


_TOPICS = {"Explorer": "Noise and mismatch"}


def search_terms(query: str = "") -> list[Term]:
    """Return the terms that contain every word of `query`, in either spelling of English.

    Matches at the start of a word of the name come first, then other matches in the name.
    """
    words = _normalise_text(query).split()

    def count_matches(term: Term) -> int:
        name, meaning = _normalise_text(term.name), _normalise_text(term.meaning)
        texts = (f"{name} {meaning}", name)
        is_prefix = all(f" {word}" in f" {name.replace('(', ' ')}" for word in words)
        return sum(all(word in text for word in words) for text in texts) + is_prefix

    terms = (
        Term(name, meaning, page, _TOPICS.get(page, page))
        for page, meanings in _MEANINGS.items()
        for name, meaning in meanings.items()
    )
    return sorted(filter(count_matches, terms), key=count_matches, reverse=True)


def group_by_topic(terms: list[Term]) -> dict[str, list[Term]]:
    """Group `terms` by topic, preserving their order."""
    topics = dict.fromkeys(term.topic for term in terms)
    return {topic: [term for term in terms if term.topic == topic] for topic in topics}


def _normalise_text(text: str) -> str:
    """Remove case, hyphens and the differences between British and American spelling."""
    text = text.casefold().replace("-", "")
    for variant, canonical in (("z", "s"), ("ll", "l"), ("our", "or"), ("imposter", "impostor")):
        text = text.replace(variant, canonical)
    return text
