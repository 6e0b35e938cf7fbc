"""One certificate from several."""

from collections.abc import Callable

from calibreport.statistics.certification import Certificate


def most_cautious(
    certificates: list[Certificate], strictest: Callable[..., Certificate] = max
) -> Certificate:
    """A certificate must hold under every weighting that the counts give reason for.

    `strictest` is `min` where a lower value lets less through.
    """
    for certificate in certificates:
        if certificate.obstacle:
            return certificate
    return strictest(certificates, key=lambda certificate: certificate.threshold or 0)
