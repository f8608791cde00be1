"""HFO's rules for starting and ending an episode."""

from aateam_core.half_field import GOAL_HALF_WIDTH, GOAL_X, HALF_WIDTH, MAX_STEPS, OUTCOMES
from aateam_core.simulator import RUNNING
from aateam_sim.half_field.game import GOAL, Game, Player, clamp, length, uniform
from aateam_sim.half_field.physics import CATCHABLE, KICKABLE, MAX_STAMINA, is_inside

_GOAL, _CAPTURED, _OUT_OF_BOUNDS, _OUT_OF_TIME = range(len(OUTCOMES))
MAX_UNTOUCHED = 100
# The attackers start in two different squares of a grid laid on the ball.
_SQUARE = 10.5
_SQUARES = (-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j, 2j, -2j, -2 - 2j, -2 + 2j, 2 + 2j, 2 - 2j)
_START_HALF_WIDTH = 0.8 * HALF_WIDTH


def kick_off(game: Game) -> None:
    ball = game.ball
    ball.pos = game.last_ball = complex(_SQUARE * uniform(game), _START_HALF_WIDTH * (2 * uniform(game) - 1))
    ball.vel = 0j
    square = int(len(_SQUARES) * uniform(game))
    for attacker in (game.agent, game.mate):
        pos = ball.pos + _SQUARE * (_SQUARES[square] + complex(uniform(game), uniform(game)))
        _place(attacker, max(pos.real, -0.1), clamp(pos.imag, -_START_HALF_WIDTH, _START_HALF_WIDTH))
        square = (square + 1 + int((len(_SQUARES) - 1) * uniform(game))) % len(_SQUARES)
    _place(game.goalie, GOAL.real, GOAL.imag)
    _place(game.defender, GOAL_X - _SQUARE * uniform(game), _START_HALF_WIDTH * (2 * uniform(game) - 1))
    game.goalie.area = CATCHABLE
    game.steps = game.untouched = game.taken = 0


def _place(player: Player, x: float, y: float) -> None:
    """A player keeps the direction that it faced when the last episode ended."""
    player.pos, player.vel, player.stamina, player.area = complex(x, y), 0j, MAX_STAMINA, KICKABLE
    player.body = player.next_body = player.body if player.body != 0 else 1 + 0j
    player.plan_turns = player.plan_dashes = 0


def judge(game: Game) -> int:
    """Return the outcome after a step, or RUNNING."""
    last, ball = game.last_ball, game.ball.pos
    game.last_ball, game.steps = ball, game.steps + 1
    if last.real <= GOAL_X < ball.real:
        crossing = last + (ball - last) * ((GOAL_X - last.real) / (ball.real - last.real))
        if abs(crossing.imag) < GOAL_HALF_WIDTH - 0.1:
            return _GOAL
    if last.real < 0 or not is_inside(last, 0.0):
        return _OUT_OF_BOUNDS
    if game.taken >= 2:
        return _CAPTURED
    if game.untouched > MAX_UNTOUCHED or game.steps > MAX_STEPS:
        return _OUT_OF_TIME
    if length(ball - game.goalie.pos) < KICKABLE:
        return _CAPTURED
    game.untouched += 1
    if length(ball - game.defender.pos) < KICKABLE:
        game.untouched, game.taken = 0, game.taken + 1
    elif min(length(ball - game.agent.pos), length(ball - game.mate.pos)) < KICKABLE:
        game.untouched = game.taken = 0
    return RUNNING
