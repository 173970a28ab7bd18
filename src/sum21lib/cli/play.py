"""Sum21 in the terminal, with a coach."""

import numpy as np
from rich.console import Console

from sum21lib.games.sum21 import HIT, STICK, State, Sum21
from sum21lib.mdp import TIE, solve
from sum21lib.support import checks

ANSWERS = {"h": HIT, "hit": HIT, "s": STICK, "stick": STICK, "q": None, "quit": None}
VERBS = {HIT: "hitting", STICK: "sticking"}
RESULTS = {1: "[green]You win.[/]", 0: "A draw.", -1: "[red]You lose.[/]"}


class CardTable:
    def __init__(self, game: Sum21, seed: int | None) -> None:
        self.game, self.best = game, solve(game)
        self.rng = np.random.default_rng(None if seed is None else checks.seed(seed))
        self.console = Console(highlight=False, soft_wrap=True)
        self.rewards: list[int] = []
        self.costs: list[float] = []

    def play(self) -> None:
        say, game = self.console.print, self.game
        say(f"Black cards add and red cards subtract. Stay from 1 to {game.bust_above}.")
        say(f"The dealer draws until {game.dealer_sticks_at}. The larger sum wins.")
        while (reward := self._one_game()) is not None:
            self.rewards.append(reward)
            say(f"{RESULTS[reward]} Score {sum(self.rewards):+d}")
        mistakes = [cost for cost in self.costs if cost]
        say(
            f"\nGames {len(self.rewards)}, score {sum(self.rewards):+d}. Mistakes {len(mistakes)} "
            f"in {len(self.costs)} decisions, costing {sum(mistakes):.4f} in expected reward."
        )

    def _one_game(self) -> int | None:
        state = self.game.deal(self.rng)
        self.console.print(f"\n[bold]Game {len(self.rewards) + 1}[/]")
        while (action := self._ask(state)) is not None:
            self._coach(state, action)
            before, (state, reward, done) = state, self.game.step(state, action, self.rng)
            if action == HIT:
                card = state.player - before.player
                colour = "[red]red" if card < 0 else "[bold]black"
                self._tell(f"You draw a {colour} {abs(card)}[/] and have", state.player)
            else:
                self._tell("The dealer ends on", state.dealer)
            if done:
                return reward
        return None

    def _ask(self, state: State) -> int | None:
        question = f"Dealer shows {state.dealer}, you have {state.player}. (h)it, (s)tick, (q)uit? "
        while True:
            try:
                answer = input(question).strip().lower()
            except (EOFError, KeyboardInterrupt):
                return None
            if answer in ANSWERS:
                return ANSWERS[answer]
            self.console.print("Type h, s or q.")

    def _coach(self, state: State, action: int) -> None:
        q = self.best.q[state.dealer - 1, state.player - 1]
        cost = float(q.max() - q[action])
        self.costs.append(cost if cost > TIE else 0)
        if cost > TIE:
            self.console.print(
                f"[yellow]That mistake cost {cost:.4f}:[/] {VERBS[1 - action]} is worth "
                f"{q.max():+.4f} on average, and {VERBS[action]} {q[action]:+.4f}."
            )

    def _tell(self, event: str, total: int) -> None:
        self.console.print(f"{event} {total}{': bust' if self.game.is_bust(total) else ''}.")
