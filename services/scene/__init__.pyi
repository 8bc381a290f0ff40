from .model import Scene as Scene, SceneModel as SceneModel, scene_model as scene_model
from .weights import encoder_if_any as encoder_if_any, fetch_encoder as fetch_encoder, find_encoder as find_encoder
