"""The figures of Haque, Xu and Yuan (2024), under the names of the studies that stand for its data sets."""

Figures = dict[str, tuple[float, float, float]]  # by model: accuracy, gap, AUSC

# Tables 1 and 2: DistilBERT.
MAIN: dict[str, Figures] = {
    "toxicity-gender": {
        "vanilla": (0.8471, 0.2042, 0.7067),
        "resampling": (0.8266, 0.1452, 0.7179),
        "dropout": (0.8433, 0.2084, 0.6949),
        "ad": (0.7933, 0.0698, 0.6431),
        "ad+cbe": (0.8009, 0.0588, 0.6496),
        "ad+ibm": (0.8004, 0.0552, 0.5796),
    },
    "reviews-gender": {
        "vanilla": (0.9208, 0.1868, 0.7241),
        "resampling": (0.9169, 0.1813, 0.7389),
        "dropout": (0.9179, 0.1869, 0.7191),
        "ad": (0.7477, 0.0796, 0.7129),
        "ad+cbe": (0.7193, 0.0794, 0.6770),
        "ad+ibm": (0.7254, 0.0810, 0.5121),
    },
    "hate-race": {
        "vanilla": (0.9448, 0.1811, 0.7171),
        "resampling": (0.9400, 0.0163, 0.7090),
        "dropout": (0.9388, 0.1061, 0.7117),
        "ad": (0.9160, 0.0357, 0.7024),
        "resampling+cbe": (0.9248, 0.0531, 0.6045),
        "ad+cbe": (0.8136, 0.0495, 0.6600),
        "resampling+ibm": (0.9164, 0.0381, 0.5252),
        "ad+ibm": (0.8749, 0.0502, 0.6365),
    },
}
# Table 4: BERT.
BERT: dict[str, Figures] = {
    "toxicity-gender": {
        "vanilla": (0.8433, 0.1928, 0.7406),
        "resampling": (0.8487, 0.1635, 0.7478),
        "dropout": (0.8357, 0.2250, 0.7265),
        "ad": (0.7928, 0.0694, 0.7275),
        "ad+cbe": (0.8004, 0.0533, 0.7119),
        "ad+ibm": (0.7615, 0.0332, 0.5906),
    },
    "reviews-gender": {
        "vanilla": (0.9362, 0.1941, 0.7752),
        "resampling": (0.9297, 0.1849, 0.7685),
        "dropout": (0.9032, 0.1776, 0.7660),
        "ad": (0.7627, 0.0741, 0.7274),
        "ad+cbe": (0.7092, 0.0673, 0.7634),
        "ad+ibm": (0.7242, 0.0823, 0.5540),
    },
}
MOST_AUSC = 0.55  # near the diagonal
ROWS = {"toxicity-gender": 21_000, "reviews-gender": 33_600, "hate-race": 27_818}

# Table 3, on Jigsaw at 30% with (sum, sum, sum): comprehensiveness, sufficiency.
FAITHFULNESS = {"helper": (0.3504, 0.0090), "vanilla": (0.2295, 0.0490), "ad+ibm": (0.1257, 0.0285)}


def aim(name: str) -> tuple[float, float]:
    """The narrowest gap of its IBM models, and the accuracy that this one loses from Vanilla."""
    accuracy, gap, _ = min((each for model, each in MAIN[name].items() if "ibm" in model), key=lambda each: each[1])
    return gap, MAIN[name]["vanilla"][0] - accuracy
