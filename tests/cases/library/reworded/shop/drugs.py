def warnings_for(drug):
    return drug.side_effects
