from .plots import plot_board as plot_board
from .plots import plot_learning as plot_learning
from .plots import plot_scores as plot_scores
from .study import STUDY as STUDY
from .trials import habits as habits
from .trials import load_agents as load_agents
from .trials import recipe_for as recipe_for
from .trials import train_and_test as train_and_test
