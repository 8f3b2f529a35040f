from retinaflow.framework.dictionary import describe_columns


def undescribed(method, columns, covariates=()):
    """The columns of a method's table that its dictionary has no entry for."""
    table = describe_columns(method, columns, covariates)
    return table.loc[table["definition"] == "", "column"].tolist()
