"""A router whose answers are known."""

from kdc.answers import Route, Scored


class Parrot:
    """Puts first the domain that a text starts with, unless it is deaf to that text, and then the others."""

    def __init__(self, domains, deaf_to=()):
        self.metadata, self.deaf_to, self.asked = {"domains": domains}, deaf_to, []

    def route(self): ...

    def route_all(self, rows, top=5):
        for row in rows:
            self.asked.append(top)
            heard = row.text not in self.deaf_to and row.text.partition(" ")[0]
            order = sorted(self.metadata["domains"], key=lambda name: name != heard)
            yield Route(order[0], 1.0, 1.0, tuple(Scored(name, 0.5) for name in order[:top]), {})
