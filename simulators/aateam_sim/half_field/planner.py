"""A teammate in the manner of agent2d. It sees the true state, so it exists only in this simulator."""

from aateam_core.skills import MAX_BALL_SPEED
from aateam_sim.half_field.dribbling import follow_plan, plan_dribble, worth
from aateam_sim.half_field.formation import move
from aateam_sim.half_field.game import GOAL, Game, Player, length, unit
from aateam_sim.half_field.kicking import kick_to
from aateam_sim.half_field.passing import ROUTES, offside_line, route
from aateam_sim.half_field.physics import can_kick, drifted, kick, turn
from aateam_sim.half_field.shooting import best_course


def plan(game: Game, player: Player, mate: Player, role: int) -> None:
    """Shoot when a course is open, else take the better of a safe pass and a dribble."""
    if not can_kick(game, player):
        move(game, player, mate, role)
        return
    target, speed = best_course(game, player) if length(GOAL - player.pos) < 30 else (0j, 0.0)
    if speed == 0:
        if player.plan_turns > 0 and game.defender.threat > 2:
            player.plan_turns -= 1
            turn(player, player.plan_target - drifted(player, 20))
            return
        if game.defender.threat == 0:
            kick(game, player, MAX_BALL_SPEED * unit(GOAL - game.ball.pos))
            return
        dribble_worth, vel = plan_dribble(game, player, 8)
        target, speed = _better_pass(game, mate, dribble_worth)
        if speed == 0:
            follow_plan(game, player, vel)
            return
    player.plan_turns = player.plan_dashes = 0
    kick_to(game, player, target, speed, 0.96)


def _better_pass(game: Game, mate: Player, to_beat: float) -> tuple[complex, float]:
    best, best_speed = 0j, 0.0
    for index in range(ROUTES if mate.pos.real <= offside_line(game) else 0):
        target, speed = route(game, mate, index)
        if speed > 0 and worth(game, target, 0.2) > to_beat:
            best, best_speed, to_beat = target, speed, worth(game, target, 0.2)
    return best, best_speed
