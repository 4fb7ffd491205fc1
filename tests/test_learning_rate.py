import pytest

from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.fixes.training import Run, Trainer
from fairexplain.models.networks.loading import as_classifier
from tests import tiny


@pytest.mark.parametrize(
    ("steps", "shares"), [(1, [1]), (3, [1, 1, 1 / 2]), (30, [1 / 3, 2 / 3, 1, *(n / 27 for n in range(27, 0, -1))])]
)
def test_the_rate_rises_for_a_tenth_of_the_steps_and_then_falls(reviews, steps, shares):
    model, rows, rates = as_classifier((tiny.network_of("bert"), tiny.tokenizer_of("bert"))), reviews.head(2), []
    model.backbone.network.requires_grad_(True)
    training = Trainer(model, Run("vanilla", Settings(epochs=steps, learning_rate=0.01), rows, rows, None))
    training._optimizer.register_step_pre_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"]))
    training.fit()
    assert rates == pytest.approx([0.01 * share for share in shares])
