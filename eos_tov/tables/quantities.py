"""The quantities that an EoS table can hold, and the headings that name them."""

from eos_tov.io.columns import Vocabulary

PRESSURE, ENERGY, BARYONS = "pressure", "energy_density", "baryon_density"
DENSITY = "density"  # "rho" is the energy density in one code, and the rest-mass density in another
SPECIFIC_ENERGY = "specific_energy"  # E/m - 1
INTERNAL_ENERGY = "internal_energy_density"  # eps - rho
ENERGY_PER_BARYON, CHEMICAL_POTENTIAL = "energy_per_baryon", "chemical_potential"
TEMPERATURE = "temperature"

# As the option `columns` spells them.
SYMBOLS = {
    PRESSURE: "P",
    ENERGY: "eps",
    BARYONS: "n",
    SPECIFIC_ENERGY: "E/m-1",
    INTERNAL_ENERGY: "internal_energy_density",
    ENERGY_PER_BARYON: "E/A",
    CHEMICAL_POTENTIAL: "mu",
}

_DENSITY = "dens(?:ity)?"
_RHO = "(?:rho|ρ)"
VOCABULARY = Vocabulary(
    {
        PRESSURE: "(?:total)?(?:p|pr|pres|press|pressure)(?:tot|total)?",
        ENERGY: "(?:total)?(?:e|en|eps|epsilon|varepsilon|ε|ed|eden|energy"
        f"|(?:e|en|energy|massenergy){_DENSITY})(?:tot|total)?|{_RHO}(?:e|tot|total)",
        BARYONS: f"n|nb|nbar|nbaryon|{_RHO}(?:b|0|rest|restmass|bar|baryon)|restmass"
        f"|(?:baryon(?:ic)?(?:number|mass|restmass)?|number|restmass|rest){_DENSITY}",
        DENSITY: f"{_RHO}(?:m|mass)?|(?:mass)?{_DENSITY}",
        SPECIFIC_ENERGY: "e/mn?-1|(?:specific(?:internal)?|internal)energy|u|(?:e|eps)int",
        INTERNAL_ENERGY: f"internalenergy{_DENSITY}",
        ENERGY_PER_BARYON: "e/a|e/n|e/nb|energy/(?:baryon|nucleon|particle)",
        CHEMICAL_POTENTIAL: "(?:mu|μ)(?:b|q|bar|baryon)?|(?:baryon|quark)?chemicalpotential",
        TEMPERATURE: "t|temp|temperature",
    }
)
