"""A document with a portrait on it."""

import cv2
import numpy as np


def id_card(portrait, ghost, turns):
    """The ghost image is in the middle, where the most prominent face would be."""
    table = np.full((900, 1200, 3), 70, np.uint8)
    table[150:750, 100:1100] = (215, 225, 205)
    table[280:616, 130:406] = cv2.resize(portrait, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    table[380:548, 530:668] = cv2.resize(ghost, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC) // 2 + 100
    return np.rot90(cv2.warpAffine(table, cv2.getRotationMatrix2D((600, 450), 8, 1), (1200, 900)), turns)
