import QtQuick
import QtQuick3D

// Sixty shapes on a floor, under a light that casts shadows, with a red sphere in the middle.
Window {
    width: 800
    height: 600
    visible: true

    View3D {
        anchors.fill: parent
        environment: SceneEnvironment {
            backgroundMode: SceneEnvironment.Color
            clearColor: "#0000ff"
        }
        PerspectiveCamera { y: 300; z: 900; eulerRotation.x: -12 }
        DirectionalLight { eulerRotation: Qt.vector3d(-50, -20, 0); castsShadow: true }
        PointLight { y: 400; brightness: 2 }
        Model {
            source: "#Rectangle"
            y: -60
            eulerRotation.x: -90
            scale: Qt.vector3d(20, 20, 1)
            materials: PrincipledMaterial { baseColor: "#909090" }
        }
        Model {
            source: "#Sphere"
            y: 170
            z: 300
            materials: PrincipledMaterial { baseColor: "#ff0000"; roughness: 1; specularAmount: 0 }
        }
        Repeater3D {
            model: 60
            Model {
                required property int index
                source: ["#Cube", "#Sphere", "#Cone", "#Cylinder"][index % 4]
                position: Qt.vector3d(index % 10 * 150 - 675, 0, Math.floor(index / 10) * -180 + 300)
                materials: PrincipledMaterial {
                    baseColor: Qt.hsva(0.1 + index / 120, 0.7, 0.9, 1)
                    metalness: index % 3 / 4
                    roughness: 0.4
                }
                NumberAnimation on eulerRotation.y { from: 0; to: 360; duration: 6000; loops: Animation.Infinite }
            }
        }
    }
}
