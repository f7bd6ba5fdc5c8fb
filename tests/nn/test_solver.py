"""The solver as a TensorFlow function, against differences of the solver itself."""

import numpy as np
import pytest
import tensorflow as tf

import eos_tov as et
from eos_tov.nn.solver import solve_stars

PRIOR = et.get_prior("polytrope")
LATENT = np.random.default_rng(0).standard_normal((2, PRIOR.dimension)) / 2


def compute_loss(mass, radius, tidal, max_mass):
    return tf.reduce_sum(mass * radius + tidal / 100) + tf.reduce_sum(max_mass**2)


def compute_exact_loss(keyword, latent, given):
    eos = PRIOR.build_eos(latent)
    if keyword == "central_density":
        return compute_loss(*et.solve_stars(eos, given, rtol=1e-10)[1:4], np.zeros(1)).numpy()
    family = et.solve_family(eos)
    stars = np.transpose([family.at_mass(mass)[1:4] for mass in given], (1, 2, 0))
    return compute_loss(*stars, family.max_mass).numpy()


@pytest.mark.parametrize(
    ("keyword", "row"), [("central_density", [0.4, 0.7]), ("mass", [1.0, 1.3])]
)
def test_gradients_match_differences_in_a_graph(keyword, row):
    @tf.function(input_signature=[tf.TensorSpec((None, 6)), tf.TensorSpec((2,))], autograph=False)
    def differentiate(latent, given):
        with tf.GradientTape() as tape:
            tape.watch([latent, given])
            stars = solve_stars("polytrope", latent, **{keyword: given})
            loss = compute_loss(*stars[1:4], 0.0 if stars.max_mass is None else stars.max_mass)
        return loss, tape.gradient(loss, [latent, given])

    loss, (by_latent, by_given) = differentiate(LATENT.astype(np.float32), row)
    assert float(loss) == pytest.approx(compute_exact_loss(keyword, LATENT, row), rel=1e-4)
    shift, row = 1e-3 * np.cos(np.arange(12)).reshape(2, 6), np.array(row)
    for latent_shift, row_shift in (shift, 0 * row), (0 * shift, shift[0, :2]):
        above, below = (
            compute_exact_loss(keyword, LATENT + x * latent_shift, row + x * row_shift)
            for x in (1, -1)
        )
        actual = np.sum(by_latent * latent_shift) + np.sum(by_given * row_shift)
        assert actual == pytest.approx((above - below) / 2, rel=5e-3)


def test_a_missing_star_is_zero_and_spoils_no_gradient():
    latent = tf.Variable(LATENT)
    with tf.GradientTape() as tape:
        stars = solve_stars(PRIOR, latent, mass=[1.2, 9.0])
        loss = tf.reduce_sum(tf.math.log(stars.radius))
    assert stars.ok.numpy().tolist() == [[True, False]] * 2 and not stars.radius[:, 1].numpy().any()
    expected = et.compute_jacobian(PRIOR, LATENT, mass=1.2)
    np.testing.assert_allclose(
        tape.gradient(loss, latent), expected.radius[:, 0] / expected.stars.radius, atol=1e-5
    )


def test_a_latent_of_the_wrong_shape_is_refused():
    with pytest.raises(et.InputError, match=r"shape \(count, 32\)"):
        solve_stars("smooth", LATENT, [0.5])
