from datetime import UTC, datetime

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

DJI, PIX4D = "http://www.dji.com/drone-dji/1.0/", "http://pix4d.com/camera/1.0/"


def save_photo(path, camera_s, place=None, xmp=None, namespace=DJI, picture=None, zone="+00:00", focal_mm=None):
    """`place` is latitude, longitude and altitude."""
    tags, options = Image.Exif(), {}
    exif = {Base.DateTimeOriginal: f"{datetime.fromtimestamp(camera_s, UTC):%Y:%m:%d %T}"}
    exif |= {Base.OffsetTimeOriginal: zone} if zone else {}
    tags[IFD.Exif] = exif | ({Base.FocalLengthIn35mmFilm: focal_mm} if focal_mm else {})
    if place:
        lat, lon, alt_m = map(float, place)
        tags[IFD.GPSInfo] = {
            GPS.GPSLatitudeRef: "NS"[lat < 0],
            GPS.GPSLatitude: (abs(lat), 0, 0),
            GPS.GPSLongitudeRef: "EW"[lon < 0],
            GPS.GPSLongitude: (abs(lon), 0, 0),
            GPS.GPSAltitude: alt_m,
        }
    if xmp:
        fields = " ".join(f'maker:{name}="{value:+.2f}"' for name, value in xmp.items())
        options["xmp"] = (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            f'<rdf:Description xmlns:maker="{namespace}" {fields}/></rdf:RDF></x:xmpmeta>'
        ).encode()
    path.parent.mkdir(exist_ok=True)
    (picture or Image.new("RGB", (48, 32))).save(path, exif=tags.tobytes(), **options)


def gimbal(yaw, pitch, roll=0, **more):
    return {"GimbalYawDegree": yaw, "GimbalPitchDegree": pitch, "GimbalRollDegree": roll, **more}
