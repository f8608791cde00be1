"""One step of every lane: both attackers' commands, the defence, the physics and the referee."""

import numpy as np
from numpy.typing import NDArray

from aateam_core import skills
from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.half_field import NEEDS_BALL
from aateam_core.simulator import RUNNING
from aateam_sim.half_field.carrying import carry
from aateam_sim.half_field.defender import defend
from aateam_sim.half_field.dribbling import dribble
from aateam_sim.half_field.features import observe
from aateam_sim.half_field.formation import CENTRE_FORWARD, LEFT_HALF, move
from aateam_sim.half_field.game import Game, Player, uniform
from aateam_sim.half_field.goalie import keep_goal
from aateam_sim.half_field.kicking import kick_to
from aateam_sim.half_field.passing import pass_ball
from aateam_sim.half_field.physics import advance, can_kick
from aateam_sim.half_field.planner import plan
from aateam_sim.half_field.referee import judge, kick_off
from aateam_sim.half_field.running import go_to, intercept, time_the_ball
from aateam_sim.half_field.shooting import shoot
from aateam_sim.half_field.teammates import Style, decide

# In place of an action: begin an episode, or let a copy of the teammate play.
START, COPY = -1, -2
_IDLE_STEPS = 3  # HFO shows an agent nothing of an episode's first steps


def step_lanes(
    games: list[Game],
    styles: NDArray[np.float64],  # [lanes, traits]; NaN for the planner
    memories: Floats,  # [lanes, attackers, MEMORY]
    partial_view: bool,
    actions: Ints,
    states: Floats,  # [lanes, attackers, features]: the agent's is kept for its next action
    legal: Bools,
    outcomes: Ints,
) -> None:
    for lane in range(len(games)):
        game, row = games[lane], styles[lane]
        style = Style(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9])
        outcomes[lane] = RUNNING
        action, left = actions[lane], 1
        if action == START:
            kick_off(game)
            left = _IDLE_STEPS
        while left > 0:
            _play(game, style, memories[lane], partial_view, action, states[lane])
            outcome, left = judge(game), left - 1
            if outcome != RUNNING:
                outcomes[lane], action, left = outcome, START, _IDLE_STEPS
                kick_off(game)
        observe(game, game.agent, game.mate, partial_view, states[lane, 0])
        for index in range(len(NEEDS_BALL)):
            legal[lane, index] = NEEDS_BALL[index] == can_kick(game, game.agent)


def _play(
    game: Game, style: Style, memories: Floats, partial_view: bool, action: int, states: Floats
) -> None:
    for player in (game.agent, game.mate):
        time_the_ball(game, player)
        player.plan_dashes = max(player.plan_dashes - 1, 0)
    _defend(game)
    for seat in range(2):
        player, mate = (game.agent, game.mate) if seat == 0 else (game.mate, game.agent)
        role, is_teammate = CENTRE_FORWARD if seat == 0 else LEFT_HALF, seat == 1 or action == COPY
        if not can_kick(game, player):
            player.plan_turns = player.plan_dashes = 0
        if is_teammate and np.isnan(style.shoot_range):
            plan(game, player, mate, role)
        elif action != START:
            if seat == 1:
                observe(game, player, mate, partial_view, states[seat])
            if is_teammate:
                command = decide(style, states[seat], can_kick(game, player), uniform(game), memories[seat])
            else:
                command = skills.command(action, states[seat])
            _obey(game, player, mate, role, command)
    advance(game)


def _defend(game: Game) -> None:
    """The defence takes a ball at an attacker's feet to be at rest."""
    vel = game.ball.vel
    if min(game.agent.threat, game.mate.threat) == 0 and not can_kick(game, game.defender):
        game.ball.vel = 0j
    time_the_ball(game, game.goalie)
    time_the_ball(game, game.defender)
    defend(game)
    keep_goal(game)
    game.ball.vel = vel


def _obey(game: Game, player: Player, mate: Player, role: int, command: skills.Command) -> None:
    kind, x, y, speed = command
    if kind == skills.MOVE:
        move(game, player, mate, role)
    elif kind == skills.MOVE_TO:
        go_to(player, complex(x, y), 0.25, 1.0)
    elif kind == skills.INTERCEPT or (kind == skills.DRIBBLE_TO and not can_kick(game, player)):
        intercept(game, player)
    elif not can_kick(game, player):
        return
    elif kind == skills.DRIBBLE:
        dribble(game, player)
    elif kind == skills.PASS:
        pass_ball(game, player, mate)
    elif kind == skills.SHOOT:
        shoot(game, player)
    elif kind == skills.KICK_TO:
        kick_to(game, player, complex(x, y), speed, 0.99)
    else:
        carry(game, player, complex(x, y))
